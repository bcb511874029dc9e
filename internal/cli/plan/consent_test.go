package plan_test

import (
	"fmt"
	"io"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("The protection of local volumes", func() {
	const (
		onShoot = annotate + "metal.provider.extensions.gardener.cloud~1allow-wipe"
		yes     = " = 'true'"
		upgrade = version + "1.35.4"
		waits   = "nodes with local volumes are protected and will wait for consent"
	)

	It("follows the operator's configuration", func() {
		planWith := func(config fixture.Manifest, edit string) string {
			return printed(planOf(fixture.Stream(shoot), profile, config, shoot.With(edit)).WriteText)
		}
		off := config.With("/wipeProtection/enabled = false")
		Expect(planWith(config, upgrade)).To(ContainSubstring("    note: " + waits + "\n"))
		Expect(planWith(off, upgrade)).To(ContainSubstring("    note: nothing waits: the operator has turned"))
		Expect(planWith(off, onShoot+yes)).To(ContainSubstring("pool default: changes nothing"))
	})

	It("has keys of its own in JSON, and a consent alone does not count as a wipe", func() {
		asJSON := func(edit string) string {
			return printed(func(out io.Writer) error {
				return output.Write(out, "json", planOf(fixture.Stream(shoot), profile, shoot.With(edit)))
			})
		}
		Expect(asJSON(upgrade)).To(MatchRegexp(`"protection": ?"waits"`))
		Expect(asJSON(onShoot + yes)).To(And(MatchRegexp(`"releases": ?true`), MatchRegexp(`"wipes": ?false`)))
	})

	DescribeTable("counts a consent as a wipe if the garden's copy reports held nodes", func(status string) {
		holds := protection.Holds{{Machine: &machinev1alpha1.Machine{}, Pool: "default", Cause: protection.Roll}}
		held := fixture.Stream(shoot.With("/status = " + fmt.Sprintf(status, holds)))
		Expect(planOf(held, profile, shoot.With(onShoot+yes)).Wipes).To(BeTrue())
		Expect(planOf(held, profile, shoot.With("/metadata/labels/a = b")).Wipes).To(BeFalse())
	},
		Entry("in an error", "{lastErrors: [{description: %q}]}"),
		Entry("in a condition", "{conditions: [{type: EveryNodeReady, status: 'False', message: %q}]}"),
	)
})
