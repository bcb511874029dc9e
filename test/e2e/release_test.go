package e2e_test

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

func runIn(ctx context.Context, dir string, name string, args ...string) string {
	GinkgoHelper()
	command := exec.CommandContext(ctx, name, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))
	return string(output)
}

var _ = Describe("A release", Ordered, ContinueOnFailure, func() {
	const binary = "gardener-extension-" + runtime.GOOS + "-" + runtime.GOARCH
	release := bundle.Release{Root: "../..", Version: "v1.2.3", ImageRepository: "registry.example.com:5000/gardener-extension-provider-metal"}
	release.ChartRepository = release.ImageRepository + "/charts"
	var dist string

	// The build uses a copy of the checkout. Removing the copy shows that the binary needs no file of it.
	BeforeAll(func(ctx SpecContext) {
		dir := GinkgoT().TempDir()
		checkout := filepath.Join(dir, "checkout")
		dist = filepath.Join(dir, "dist")
		Expect(os.Mkdir(checkout, 0o700)).To(Succeed())
		runIn(ctx, release.Root, "cp", "-R", "Makefile", "go.mod", "go.sum", "charts", "cmd", "hack", "internal", "pkg", checkout)

		runIn(ctx, checkout, "make", "dist", "VERSION="+release.Version, "IMAGE_REPOSITORY="+release.ImageRepository, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
		Expect(os.Rename(filepath.Join(checkout, "dist"), dist)).To(Succeed())
		Expect(os.RemoveAll(checkout)).To(Succeed())
	})

	It("has a static binary of its version, the same charts from any folder, and a checksum for each file", func(ctx SpecContext) {
		Expect(runIn(ctx, dist, filepath.Join(dist, binary), "--version")).To(MatchRegexp(`^gardener-extension v1\.2\.3 \(Gardener v1\.\d+\.\d+\)\n$`))
		Expect(buildinfo.ReadFile(filepath.Join(dist, binary))).To(HaveField("Settings", ContainElement(debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})))

		wanted, err := release.Manifests()
		Expect(err).NotTo(HaveOccurred())
		Expect(wanted["extension.yaml"]).To(ContainSubstring(release.ChartRepository + "/admission-metal-runtime:1.2.3"))
		archives, err := release.Archives()
		Expect(err).NotTo(HaveOccurred())
		maps.Copy(wanted, archives)
		wanted[binary], err = os.ReadFile(filepath.Join(dist, binary))
		Expect(err).NotTo(HaveOccurred())
		Expect(os.ReadDir(dist)).To(HaveLen(len(wanted) + 1))
		for name, content := range wanted {
			Expect(os.ReadFile(filepath.Join(dist, "SHA256SUMS"))).To(ContainSubstring(fmt.Sprintf("%x  %s\n", sha256.Sum256(content), name)))
		}
	})

	It("runs the provider from its registration, with its binary", func(ctx SpecContext) {
		released := startSandbox(ctx, sandbox.Options{Binary: filepath.Join(dist, binary), Registration: filepath.Join(dist, "controller-registration.yaml")})
		s := newShoot(ctx, released, example())
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.networks()).To(HaveLen(1))
		Expect(s.sidecar(ctx).Image).To(Equal(release.ImageRepository + ":v1.2.3"))
	})
})
