package faults_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/programs"
)

// concurrentLives keeps two cores busy while some lives wait for the API server.
const concurrentLives = 16

var _ = Describe("A shoot's life with one failed call", Ordered, ContinueOnFailure, func() {
	var (
		clean, cleanAgain map[stepName]outcome
		// faults are those of all that FAULTS selects.
		all, faults []fault
		verdicts    map[fault]error
	)

	BeforeAll(func(ctx SpecContext) {
		s := startLandscape(ctx)
		By("recording two clean runs")
		twins := s.liveAll(ctx, 0, []plan{nil, nil}, nil)
		clean, cleanAgain = twins[0], twins[1]
		calls := map[stepName][]call{}
		for _, step := range lifecycle() {
			if err := clean[step.name].err; err != nil {
				Fail(fmt.Sprintf("%s fails without any fault:\n%v", step.name, err))
			}
			calls[step.name] = clean[step.name].calls
		}

		all = enumerate(calls)
		faults = selectCases(all, os.Getenv("FAULTS"))

		By("failing each call")
		plans := distribute(faults)
		verdicts = map[fault]error{}
		for i, outcomes := range s.liveAll(ctx, len(twins), plans, clean) {
			judge(plans[i], outcomes, verdicts)
		}
		AddReportEntry(fmt.Sprintf("Cases, in %d lives", len(plans)), "\n"+summary(faults))
	}, NodeTimeout(time.Hour))

	It("makes the same calls in every clean run, and leaves the same objects", func() {
		for _, step := range lifecycle() {
			first, second := clean[step.name], cleanAgain[step.name]
			Expect(second.err).To(Succeed(), "in %s", step.name)
			Expect(sortedCalls(second.calls)).To(Equal(sortedCalls(first.calls)), "in %s", step.name)
			Expect(differences("the objects differ", first.objects, second.objects)).To(Succeed(), "in %s", step.name)
		}
	})

	for _, op := range operations() {
		It(fmt.Sprintf("converges, and leaks and loses nothing, in %s", op), func() {
			Expect(where(all, func(f fault) bool { return f.step.operation == op && f.call.target == toSeed })).NotTo(BeEmpty(), "the recording is empty")
			var failures []string
			for _, f := range faults {
				if err, judged := verdicts[f]; f.step.operation == op && (err != nil || !judged) {
					failures = append(failures, fmt.Sprintf("%s\n%v", f, err))
				}
			}
			if len(failures) > 0 {
				Fail(fmt.Sprintf("%d case(s) failed:\n\n%s", len(failures), strings.Join(failures, "\n\n")))
			}
		})
	}
})

// selectCases keeps and lists the cases that match a regular expression, if there is one.
func selectCases(all []fault, pattern string) []fault {
	GinkgoHelper()
	if pattern == "" {
		return all
	}
	selection, err := regexp.Compile(pattern)
	Expect(err).NotTo(HaveOccurred())
	selected := where(all, func(f fault) bool { return selection.MatchString(f.String()) })
	Expect(selected).NotTo(BeEmpty(), "no case matches FAULTS")
	for _, f := range selected {
		GinkgoWriter.Println(f)
	}
	return selected
}

func startLandscape(ctx context.Context) *landscape {
	GinkgoHelper()
	paths, err := programs.Ensure(ctx, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	example, err := exampleShoot()
	Expect(err).NotTo(HaveOccurred())
	return &landscape{source: startSeed(ctx, "source", paths), destination: startSeed(ctx, "destination", paths), example: example}
}

func (s *landscape) liveAll(ctx context.Context, firstID int, plans []plan, reference map[stepName]outcome) []map[stepName]outcome {
	GinkgoHelper()
	results := make([]map[stepName]outcome, len(plans))
	var lives errgroup.Group
	lives.SetLimit(concurrentLives)
	for i, faults := range plans {
		lives.Go(func() (err error) {
			defer GinkgoRecover()
			results[i], err = s.live(ctx, firstID+i, faults, reference)
			return err
		})
	}
	Expect(lives.Wait()).To(Succeed())
	return results
}

// judge blames a step that fails without a fault of its own on the last fault before it, or else on the next one.
// No case passes whose step was not reached.
func judge(faults plan, outcomes map[stepName]outcome, verdicts map[fault]error) {
	var (
		last  fault
		ended error
	)
	for _, step := range lifecycle() {
		result := outcomes[step.name]
		f, planned := faults[step.name]
		switch {
		case planned && ended != nil:
			verdicts[f] = fmt.Errorf("not reached: %w", ended)
		case planned:
			verdicts[f], last = result.err, f
			if result.err != nil {
				ended = fmt.Errorf("its life ended in %s", step.name)
			}
		case result.err != nil:
			ended = fmt.Errorf("its life ended in %s: %w", step.name, result.err)
			verdicts[last] = ended
		}
	}
}
