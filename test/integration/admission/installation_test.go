package admission_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

var _ = Describe("Installing", func() {
	const checkout = "../../.."

	It("with the manual's command upgrades a registration, however that was applied", func(ctx SpecContext) {
		manual, err := os.ReadFile(filepath.Join(checkout, "docs", "operations", "installation.md"))
		Expect(err).NotTo(HaveOccurred())
		paths, err := programs.Ensure(ctx, GinkgoWriter, programs.Kubectl)
		Expect(err).NotTo(HaveOccurred())
		documented := regexp.MustCompile(`(?m)^kubectl (apply .*-f controller-registration.yaml)$`).FindSubmatch(manual)
		Expect(documented).To(HaveLen(2))

		dir := GinkgoT().TempDir()
		for _, step := range []struct{ version, args string }{
			{"v1.0.0", "apply -f controller-registration.yaml"}, {"v1.1.0", string(documented[1])}, {"v1.2.0", string(documented[1])},
		} {
			release := bundle.Development(checkout)
			release.Version = step.version
			manifests, err := release.Manifests()
			Expect(err).NotTo(HaveOccurred())
			// The other specs' garden keeps its own registration.
			deployment, _, _ := strings.Cut(strings.Replace(string(manifests["controller-registration.yaml"]), "name: provider-metal", "name: upgraded", 1), "\n---\n")
			Expect(os.WriteFile(filepath.Join(dir, "controller-registration.yaml"), []byte(deployment), 0o600)).To(Succeed())

			kubectl := exec.CommandContext(ctx, paths[programs.Kubectl], append(strings.Fields(step.args), "--kubeconfig="+garden.Kubeconfig, "--cache-dir="+dir)...)
			kubectl.Dir = dir
			output, err := kubectl.CombinedOutput()
			Expect(err).NotTo(HaveOccurred(), string(output))

			stored := &gardencorev1.ControllerDeployment{}
			Expect(garden.Client.Get(ctx, client.ObjectKey{Name: "upgraded"}, stored)).To(Succeed())
			Expect(string(stored.Helm.Values.Raw)).To(ContainSubstring(step.version))
			Expect(release.Package(bundle.Provider)).To(Equal(stored.Helm.RawChart))
		}
	})

	It("with a broken image override ends in the provider's own message", func(ctx SpecContext) {
		overrides := filepath.Join(GinkgoT().TempDir(), "images.yaml")
		Expect(os.WriteFile(overrides, []byte("images: [{name: metalccm, repository: , tag: }, {repository: example.com/ccm}]"), 0o600)).To(Succeed())
		provider := exec.CommandContext(ctx, binary, "provider", "--kubeconfig=missing.yaml", "--config-file", filepath.Join(checkout, "example", "controller-config.yaml"))
		provider.Env = []string{"IMAGEVECTOR_OVERWRITE=" + overrides}
		output, err := provider.CombinedOutput()
		Expect(err).To(MatchError("exit status 1"), string(output))
		Expect(string(output)).To(And(HavePrefix("Error: "), ContainSubstring("images[1].name"), Not(ContainSubstring("images[0]"))))
	})
})
