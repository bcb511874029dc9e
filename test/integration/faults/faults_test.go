package faults_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

var _ = Describe("A scenario with one failed call", Ordered, ContinueOnFailure, func() {
	var (
		// faults are the cases that run.
		all, faults []fault
		verdicts    map[fault]error
	)

	BeforeAll(func(ctx SpecContext) {
		all = enumerate(clean)
		faults = selectCases(all, os.Getenv("FAULTS"))

		By("failing each call")
		plans := distribute(faults)
		verdicts = map[fault]error{}
		for i, outcomes := range shared.runAll(ctx, plans, clean) {
			judge(plans[i], outcomes, verdicts)
		}
		AddReportEntry(fmt.Sprintf("Cases, in %d scenarios", len(plans)), "\n"+summary(faults))
	}, NodeTimeout(time.Hour))

	for _, op := range operations() {
		It(fmt.Sprintf("converges, and leaks and loses nothing, in %s", op), func() {
			Expect(lists.Where(all, func(f fault) bool { return f.step.operation == op && f.call.target == toSeed })).NotTo(BeEmpty(), "the recording is empty")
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

// selectCases keeps and lists all cases that match a regular expression. Without one, it drops only repetitions.
func selectCases(all []fault, pattern string) []fault {
	GinkgoHelper()
	if pattern == "" {
		return thinOut(all)
	}
	selection, err := regexp.Compile(pattern)
	Expect(err).NotTo(HaveOccurred())
	selected := lists.Where(all, func(f fault) bool { return selection.MatchString(f.String()) })
	Expect(selected).NotTo(BeEmpty(), "no case matches FAULTS")
	for _, f := range selected {
		GinkgoWriter.Println(f)
	}
	return selected
}

// judge blames a step that fails without a fault of its own on the last fault before it, or else on the next one.
// A case fails if its step was not reached.
func judge(faults plan, outcomes map[stepName]outcome, verdicts map[fault]error) {
	var (
		last  fault
		ended error
	)
	for _, step := range lifecycle() {
		result := outcomes[step.name]
		own, planned := faults[step.name]
		switch {
		case planned && ended != nil:
			verdicts[own[0]] = fmt.Errorf("not reached: %w", ended)
		case planned:
			verdicts[own[0]], last = result.err, own[0]
			if result.err != nil {
				ended = fmt.Errorf("its scenario ended in %s", step.name)
			}
		case result.err != nil:
			ended = fmt.Errorf("its scenario ended in %s: %w", step.name, result.err)
			verdicts[last] = ended
		}
	}
}
