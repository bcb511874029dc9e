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

// writeFleet writes copies of the example Shoot, as it is written, to one file.
func writeFleet(b *testing.B, count int) string {
	g := NewWithT(b)
	example, err := os.ReadFile(filepath.Join(fixture.Examples(), "shoot.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	var stream strings.Builder
	for i := range count {
		stream.WriteString("---\n" + strings.Replace(string(example), "name: demo", fmt.Sprint("name: s", i), 1))
	}
	file := filepath.Join(b.TempDir(), "shoots.yaml")
	g.Expect(os.WriteFile(file, []byte(stream.String()), 0o600)).To(Succeed())
	return file
}

func BenchmarkShoots(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			g, file := NewWithT(b), writeFleet(b, count)
			for b.Loop() {
				result := run("", filepath.Join(fixture.Examples(), "cloudprofile.yaml"), file)
				g.Expect(result.ExitCode()).To(Equal(validate.ExitValid))
				g.Expect(result.Checked).To(Equal(count + 1))
			}
		})
	}
}

// BenchmarkLoad has the profile and all Shoots on both sides.
func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			g, paths := NewWithT(b), []string{filepath.Join(fixture.Examples(), "cloudprofile.yaml"), writeFleet(b, count)}
			for b.Loop() {
				inputs, result := validate.Load(options("", paths...), paths)
				g.Expect(result.ExitCode()).To(Equal(validate.ExitValid))
				g.Expect(inputs.Shoots).To(HaveLen(count))
			}
		})
	}
}
