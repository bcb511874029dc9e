package faults_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// concurrentScenarios keeps two cores busy while some scenarios wait for the API server.
const concurrentScenarios = 16

var (
	shared *environment
	// clean and cleanAgain are two scenarios without faults. The first gives all other scenarios their calls and their reference.
	clean, cleanAgain map[stepName]outcome
)

var _ = BeforeSuite(func(ctx SpecContext) {
	shared = startEnvironment(ctx)
	By("recording two clean runs")
	twins := shared.runAll(ctx, []plan{nil, nil}, nil)
	clean, cleanAgain = twins[0], twins[1]
	for _, step := range lifecycle() {
		if err := clean[step.name].err; err != nil {
			Fail(fmt.Sprintf("%s fails without any fault:\n%v", step.name, err))
		}
	}
}, NodeTimeout(time.Hour))

var _ = Describe("A scenario without faults", func() {
	It("makes the same calls in every run, and leaves the same objects", func() {
		for _, step := range lifecycle() {
			first, second := clean[step.name], cleanAgain[step.name]
			Expect(second.err).To(Succeed(), "in %s", step.name)
			Expect(sortedCalls(second.calls)).To(Equal(sortedCalls(first.calls)), "in %s", step.name)
			Expect(differences("the objects differ", first.objects, second.objects)).To(Succeed(), "in %s", step.name)
		}
	})
})

func startEnvironment(ctx context.Context) *environment {
	GinkgoHelper()
	example, err := fakeseed.Example()
	Expect(err).NotTo(HaveOccurred())
	example.Shoot.Spec.Provider.Workers[0].Minimum = 1
	example.Shoot.Spec.Provider.Workers[1].ProviderConfig = fixture.Raw(metalv1alpha1.WorkerConfig{FilesystemLayout: "raid1", Placement: metalv1alpha1.PlacementPool})
	return &environment{source: startSeed(ctx, "source"), destination: startSeed(ctx, "destination"), example: example}
}

// runAll runs one scenario for each plan, and returns their outcomes in the order of the plans.
func (e *environment) runAll(ctx context.Context, plans []plan, reference map[stepName]outcome) []map[stepName]outcome {
	GinkgoHelper()
	results := make([]map[stepName]outcome, len(plans))
	var scenarios errgroup.Group
	scenarios.SetLimit(concurrentScenarios)
	for i, faults := range plans {
		scenarios.Go(func() (err error) {
			defer GinkgoRecover()
			results[i], err = e.runScenario(ctx, faults, reference)
			return err
		})
	}
	Expect(scenarios.Wait()).To(Succeed())
	return results
}
