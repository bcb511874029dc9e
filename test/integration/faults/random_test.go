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
)

// The defaults are fixed, so that a change fails in CI for what it does and not by chance.
const (
	defaultFirstSeed = 1
	defaultLives     = readShare
)

var _ = Describe("Seeded lives with several faults in each step", Ordered, ContinueOnFailure, func() {
	var (
		firstSeed uint64
		// lives holds the outcomes of firstSeed and of the seeds that follow it.
		lives []map[stepName]outcome
	)

	BeforeAll(func(ctx SpecContext) {
		firstSeed = numberFromEnvironment("SEED", defaultFirstSeed)
		var plans []plan
		for i := range numberFromEnvironment("LIVES", defaultLives) {
			plans = append(plans, drawPlan(firstSeed+i, clean))
		}
		Expect(plans).NotTo(BeEmpty(), "LIVES must be at least 1")
		lives = shared.liveAll(ctx, plans, clean)

		var struck []fault
		for _, outcomes := range lives {
			for _, result := range outcomes {
				struck = append(struck, result.struck...)
			}
		}
		AddReportEntry(fmt.Sprintf("Faults that struck with SEED=%d LIVES=%d, %d of them reads from the seed",
			firstSeed, len(lives), len(where(struck, isFailedSeedRead))), "\n"+summary(struck))
	}, NodeTimeout(time.Hour))

	It("converge, and leak and lose nothing", func() {
		var failures []string
		for i, outcomes := range lives {
			if failure := describeFailure(outcomes); failure != "" {
				failures = append(failures, fmt.Sprintf("SEED=%d LIVES=1 FOCUS=Seeded make test PACKAGES=./test/integration/faults\n%s", firstSeed+uint64(i), failure))
			}
		}
		if len(failures) > 0 {
			Fail(fmt.Sprintf("%d of %d lives failed. Each command runs one of them again:\n\n%s", len(failures), len(lives), strings.Join(failures, "\n\n")))
		}
	})

	It("meet a failed read from the seed and another fault in one step of each operation", func() {
		var met []operation
		for _, outcomes := range lives {
			for name, result := range outcomes {
				if len(result.struck) > 1 && slices.ContainsFunc(result.struck, isFailedSeedRead) {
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

// describeFailure names the step that ended a life and the faults that struck in it. It is empty for a life that passed.
func describeFailure(outcomes map[stepName]outcome) string {
	for name, result := range outcomes {
		if result.err == nil {
			continue
		}
		lines := []string{name.String() + " failed after these faults:"}
		for _, f := range result.struck {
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
