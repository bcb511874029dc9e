package plan_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/plan"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// BenchmarkFleet plans a new image for copies of the example Shoot, which are on both sides, as YAML. The image rolls
// a pool of each, and the profile has 50 older builds that expire a week apart.
func BenchmarkFleet(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			g := NewWithT(b)
			write := func(manifests ...fixture.Manifest) string {
				var stream strings.Builder
				for _, m := range manifests {
					text, err := yaml.JSONToYAML(m)
					g.Expect(err).NotTo(HaveOccurred())
					stream.WriteString("---\n" + string(text))
				}
				file := filepath.Join(b.TempDir(), "manifests.yaml")
				g.Expect(os.WriteFile(file, []byte(stream.String()), 0o600)).To(Succeed())
				return file
			}
			old, example := profile, fixture.Example("shoot.yaml", "Shoot")
			for week := range 50 {
				expires := time.Now().AddDate(0, 0, 7*week).Format(time.RFC3339)
				old = old.With(fmt.Sprintf("%s/- = {version: 12.0.%d, cri: [{name: containerd}], expirationDate: '%s'}", debian, 20250101+week, expires))
			}
			var shoots []fixture.Manifest
			for i := range count {
				shoots = append(shoots, example.With(fmt.Sprint("/metadata/name = s", i), windowAt(i%23)))
			}
			fleet, oldProfile, newProfile := write(shoots...), write(old), write(old.With(newImage))
			settings, err := defaulting.FromEnvironment(nil)
			g.Expect(err).NotTo(HaveOccurred())

			for b.Loop() {
				inputs, checked := validate.Load(validate.Options{Paths: []string{newProfile, fleet}, Defaults: settings}, []string{oldProfile, fleet})
				g.Expect(checked.ExitCode()).To(Equal(validate.ExitValid))
				result, err := plan.Make(inputs, checked.Warnings, plan.Options{Now: time.Now(), Defaults: settings})
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(result.Totals).To(ConsistOf(HaveField("Replaced.Max", 3*count)))
				g.Expect(result.WriteText(io.Discard)).To(Succeed())
			}
		})
	}
}
