package steps_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

var _ = Describe("Running steps", func() {
	It("names a step before it runs, and stops at the first failure", func(ctx SpecContext) {
		var out strings.Builder
		runner := steps.NewRunner(&out, time.Hour)

		err := runner.Run(ctx,
			steps.Step{Name: "one", Do: func(context.Context) error {
				Expect(out.String()).To(ContainSubstring("one"))
				_, err := fmt.Fprintln(runner, "news")
				return err
			}},
			steps.Step{Name: "two", Do: func(context.Context) error { return errors.New("broken") }},
			steps.Step{Name: "three"},
		)

		Expect(err).To(MatchError("two: broken"))
		Expect(out.String()).To(MatchRegexp(`^  one +\.\.\.\nnews\n  one +\d+\.\ds\n  two +\d+\.\ds  failed\n$`))
	})

	It("says what a step was waiting for when its time ran out", func(ctx SpecContext) {
		err := steps.NewRunner(GinkgoWriter, time.Nanosecond).Run(ctx, steps.Step{Name: "Boot", Do: func(ctx context.Context) error {
			return steps.WaitFor(ctx, "power", func(context.Context) error { return errors.New("no cable") })
		}})
		Expect(err).To(MatchError("Boot: timed out after 1ns while waiting for power: no cable"))
	})

	It("does not wait out a final error", func(ctx SpecContext) {
		cause := errors.New("hopeless")
		Expect(steps.WaitFor(ctx, "a miracle", func(context.Context) error { return steps.Final(cause) })).To(BeIdenticalTo(cause))
	})

	It("cleans up in reverse order, once", func() {
		var (
			cleanup steps.Cleanup
			order   string
		)
		cleanup.Add(func() { order += "a" })
		cleanup.Add(func() { order += "b" })
		cleanup.Run()
		cleanup.Run()
		Expect(order).To(Equal("ba"))
	})
})
