package validate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// BenchmarkShoots checks copies of the example Shoot, as it is written, from one file.
func BenchmarkShoots(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			g := NewWithT(b)
			example, err := os.ReadFile(filepath.Join(fixture.Examples(), "shoot.yaml"))
			g.Expect(err).NotTo(HaveOccurred())
			var stream strings.Builder
			for i := range count {
				stream.WriteString("---\n" + strings.Replace(string(example), "name: demo", fmt.Sprint("name: s", i), 1))
			}
			file := filepath.Join(b.TempDir(), "shoots.yaml")
			g.Expect(os.WriteFile(file, []byte(stream.String()), 0o600)).To(Succeed())

			for b.Loop() {
				result := run("", filepath.Join(fixture.Examples(), "cloudprofile.yaml"), file)
				g.Expect(result.ExitCode()).To(Equal(validate.ExitValid))
				g.Expect(result.Checked).To(Equal(count + 1))
			}
		})
	}
}
