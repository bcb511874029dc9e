package bench_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/bench"
)

// More shoots hang than the controller has workers and probes for.
const shoots = 12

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
		result, err = bench.Run(ctx, bench.Options{Shoots: shoots, WebhookCalls: 3, Dir: GinkgoT().TempDir(), Progress: GinkgoWriter})
		Expect(err).NotTo(HaveOccurred())
		GinkgoWriter.Print(result)
	}, NodeTimeout(30*time.Minute))

	DescribeTable("each shoot costs", func(phase *bench.Phase, metalCalls, seedReads int, gardenersWrites perShoot) {
		Expect(phase.MetalCalls).To(Equal(shoots * metalCalls))
		// A list of the other networks would be a hundred times that.
		Expect(phase.MetalBytes / shoots).To(BeNumerically("<", 15_000))
		// The division drops what the provider reads for itself, such as its webhooks' certificate.
		Expect(phase.Reads() / shoots).To(Equal(seedReads))

		writes := maps.Clone(phase.Seed)
		maps.DeleteFunc(writes, func(request string, _ int) bool {
			return strings.HasPrefix(request, "get ") || strings.HasPrefix(request, "list ")
		})
		for request := range gardenersWrites {
			gardenersWrites[request] *= shoots
		}
		Expect(writes).To(Equal(gardenersWrites))
	},
		Entry("for Infrastructure and ControlPlane", &result.Reconcile, 6, 41, perShoot{
			"patch infrastructures": 1, "patch infrastructures/status": 2, "patch controlplanes": 1, "patch controlplanes/status": 2, "patch secrets": 3,
		}),
		Entry("for its Worker", &result.Worker, 1, 27, perShoot{"patch workers": 1, "patch workers/status": 3, "patch machinedeployments": 2}),
		Entry("for a round of health checks", &result.Health, 0, 6, perShoot{"update controlplanes/status": 1, "update workers/status": 1}),
	)

	It("the upkeep of the shoots' webhooks does not use the controllers' client, and so not their rate limit", func() {
		Expect(result.Start.Seed).To(HaveKeyWithValue("get managedresources"+bench.ForUpkeep, BeNumerically(">=", shoots)))
		for _, request := range []string{"get managedresources", "get secrets"} {
			Expect(result.Start.Seed[request]/shoots).To(Equal(result.Health.Seed[request]/shoots), request)
		}
	})

	It("the provider caches none of the kinds that a seed is full of", func() {
		Expect(result.Watched).To(And(ContainElement("clusters"), Not(ContainElement(BeElementOf("secrets", "configmaps", "pods", "deployments", "managedresources")))))
	})

	It("shoots are reconciled before all those ahead of them have waited for their hanging metal-api", func() {
		Expect(result.Outage.HungCalls).To(And(BeNumerically(">", 0), BeNumerically("<", result.Outage.HangingShoots)))
	})
})
