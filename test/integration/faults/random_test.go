package faults_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

// The defaults are fixed, so that a change fails in CI for what it does and not by chance.
const (
	defaultFirstRandomSeed = 1
	defaultScenarios       = readShare
)

var _ = Describe("Scenarios with several random faults in each step", Ordered, ContinueOnFailure, func() {
	var (
		firstRandomSeed uint64
		// scenarios holds the outcomes of the random seed firstRandomSeed and of the numbers that follow it.
		scenarios []map[stepName]outcome
	)

	BeforeAll(func(ctx SpecContext) {
		firstRandomSeed = numberFromEnvironment("SEED", defaultFirstRandomSeed)
		var plans []plan
		for i := range numberFromEnvironment("SCENARIOS", defaultScenarios) {
			plans = append(plans, randomPlan(firstRandomSeed+i, clean))
		}
		Expect(plans).NotTo(BeEmpty(), "SCENARIOS must be at least 1")
		scenarios = shared.runAll(ctx, plans, clean)

		var injected []fault
		for _, outcomes := range scenarios {
			for _, result := range outcomes {
				injected = append(injected, result.injected...)
			}
		}
		AddReportEntry(fmt.Sprintf("Faults injected with SEED=%d SCENARIOS=%d, %d of them reads from the seed",
			firstRandomSeed, len(scenarios), len(lists.Where(injected, isFailedSeedRead))), "\n"+summary(injected))
	}, NodeTimeout(time.Hour))

	It("converge, and leak and lose nothing", func() {
		var failures []string
		for i, outcomes := range scenarios {
			if failure := describeFailure(outcomes); failure != "" {
				failures = append(failures, fmt.Sprintf("SEED=%d SCENARIOS=1 FOCUS=random make test PACKAGES=./test/integration/faults\n%s", firstRandomSeed+uint64(i), failure))
			}
		}
		if len(failures) > 0 {
			Fail(fmt.Sprintf("%d of %d scenarios failed. Each command runs one of them again:\n\n%s", len(failures), len(scenarios), strings.Join(failures, "\n\n")))
		}
	})

	It("meet a failed read from the seed and another fault in one step of each operation", func() {
		var met []operation
		for _, outcomes := range scenarios {
			for name, result := range outcomes {
				if len(result.injected) > 1 && slices.ContainsFunc(result.injected, isFailedSeedRead) {
					met = append(met, name.operation)
				}
			}
		}
		Expect(met).To(ContainElements(operations()))
	})
})

func isFailedSeedRead(f fault) bool {
	return f.call.readsSeed()
}

// describeFailure names the step that ended a scenario and the faults that were injected in it. It is empty for a scenario that passed.
func describeFailure(outcomes map[stepName]outcome) string {
	for name, result := range outcomes {
		if result.err == nil {
			continue
		}
		lines := []string{name.String() + " failed after these faults:"}
		for _, f := range result.injected {
			lines = append(lines, fmt.Sprintf("  %s: %s", f.call, f.effect))
		}
		return strings.Join(append(lines, result.err.Error()), "\n")
	}
	return ""
}

func numberFromEnvironment(name string, fallback uint64) uint64 {
	GinkgoHelper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	number, err := strconv.ParseUint(text, 10, 64)
	Expect(err).NotTo(HaveOccurred(), "%s must be a whole number", name)
	return number
}
