package bench_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/bench"
)

// shoots must exceed the number of reads that the provider makes for itself in one phase.
const shoots = 6

func TestBench(t *testing.T) {
	RegisterFailHandler(Fail)
	logf.SetLogger(GinkgoLogr)
	RunSpecs(t, "Benchmark")
}

type perShoot = map[string]int

var _ = Describe("On a seed where nothing changes", Ordered, ContinueOnFailure, func() {
	var result bench.Result
	BeforeAll(func(ctx SpecContext) {
		var err error
		result, err = bench.Run(ctx, bench.Options{Shoots: shoots, WebhookCalls: 3, CountsOnly: true, Dir: GinkgoT().TempDir(), Progress: GinkgoWriter})
		Expect(err).NotTo(HaveOccurred())
		GinkgoWriter.Print(result)
	}, NodeTimeout(30*time.Minute))

	// The calls to metal-api are ours, and exact. Gardener's library makes most of the reads and all of the writes. Their
	// numbers are upper bounds, so that a release which needs fewer passes. A write of any other kind fails.
	DescribeTable("each shoot costs", func(phase *bench.Phase, metalCalls, maxSeedReads int, maxWrites perShoot) {
		Expect(phase.MetalCalls).To(Equal(shoots * metalCalls))
		// A list of the other networks would be a hundred times that.
		Expect(phase.MetalBytes / shoots).To(BeNumerically("<", 15_000))
		// The division drops what the provider reads for itself, such as its webhooks' certificate.
		Expect(phase.Reads() / shoots).To(BeNumerically("<=", maxSeedReads))

		for request, count := range phase.Seed {
			if !strings.HasPrefix(request, "get ") && !strings.HasPrefix(request, "list ") {
				Expect(count).To(BeNumerically("<=", shoots*maxWrites[request]), request)
			}
		}
	},
		Entry("for Infrastructure and ControlPlane", &result.Reconcile, 6, 11, perShoot{
			"patch infrastructures": 1, "patch infrastructures/status": 2, "patch controlplanes": 1, "patch controlplanes/status": 2,
		}),
		Entry("for its Worker", &result.Worker, 1, 29, perShoot{"patch workers": 1, "patch workers/status": 3, "patch machinedeployments": 2}),
		Entry("for a round of health checks", &result.Health, 0, 0, perShoot{"update controlplanes/status": 1, "update workers/status": 1}),
	)

	It("the sync of the shoots' webhooks does not use the controllers' client, and so not their rate limit", func() {
		Expect(result.Start.Seed).To(HaveKeyWithValue("get managedresources"+bench.ForWebhookSync, BeNumerically(">=", shoots)))
		Expect(result.Start.Seed).NotTo(Or(HaveKey("get managedresources"), HaveKey("get secrets")))
	})

	It("the provider caches only by name where a seed is full of a kind", func() {
		Expect(result.Watched).To(And(ContainElements("clusters", "secrets/gardener-internal"), Not(ContainElement(BeElementOf("secrets", "configmaps", "pods", "deployments", "managedresources")))))
	})
})
