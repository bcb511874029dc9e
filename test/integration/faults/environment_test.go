package faults_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

// concurrentLives keeps two cores busy while some lives wait for the API server.
const concurrentLives = 16

var (
	shared *landscape
	// clean and cleanAgain are two lives without faults. The first gives all other lives their calls and their reference.
	clean, cleanAgain map[stepName]outcome
)

var _ = BeforeSuite(func(ctx SpecContext) {
	shared = startLandscape(ctx)
	By("recording two clean runs")
	twins := shared.liveAll(ctx, []plan{nil, nil}, nil)
	clean, cleanAgain = twins[0], twins[1]
	for _, step := range lifecycle() {
		if err := clean[step.name].err; err != nil {
			Fail(fmt.Sprintf("%s fails without any fault:\n%v", step.name, err))
		}
	}
}, NodeTimeout(time.Hour))

var _ = Describe("A shoot's life without faults", func() {
	It("makes the same calls in every run, and leaves the same objects", func() {
		for _, step := range lifecycle() {
			first, second := clean[step.name], cleanAgain[step.name]
			Expect(second.err).To(Succeed(), "in %s", step.name)
			Expect(sortedCalls(second.calls)).To(Equal(sortedCalls(first.calls)), "in %s", step.name)
			Expect(differences("the objects differ", first.objects, second.objects)).To(Succeed(), "in %s", step.name)
		}
	})
})

func startLandscape(ctx context.Context) *landscape {
	GinkgoHelper()
	paths, err := programs.Ensure(ctx, GinkgoWriter, programs.Etcd, programs.KubeAPIServer)
	Expect(err).NotTo(HaveOccurred())
	example, err := exampleShoot()
	Expect(err).NotTo(HaveOccurred())
	return &landscape{source: startSeed(ctx, "source", paths), destination: startSeed(ctx, "destination", paths), example: example}
}

// liveAll runs one life for each plan, and returns their outcomes in the order of the plans.
func (s *landscape) liveAll(ctx context.Context, plans []plan, reference map[stepName]outcome) []map[stepName]outcome {
	GinkgoHelper()
	results := make([]map[stepName]outcome, len(plans))
	var lives errgroup.Group
	lives.SetLimit(concurrentLives)
	for i, faults := range plans {
		lives.Go(func() (err error) {
			defer GinkgoRecover()
			results[i], err = s.live(ctx, faults, reference)
			return err
		})
	}
	Expect(lives.Wait()).To(Succeed())
	return results
}
