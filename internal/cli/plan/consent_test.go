package plan_test

import (
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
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
})
