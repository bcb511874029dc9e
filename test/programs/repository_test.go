package programs_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

var _ = Describe("RepositoryRoot", func() {
	It("looks past the modules inside the checkout", func() {
		root := enterCheckout()
		writeFile("hack/tools/etcd/go.mod", "module tools\n")
		GinkgoT().Chdir(filepath.Join(root, "hack/tools/etcd"))
		Expect(programs.RepositoryRoot()).To(Equal(root))
	})

	It("fails outside a checkout", func() {
		GinkgoT().Chdir("/")
		Expect(programs.RepositoryRoot()).Error().To(MatchError(ContainSubstring("must run inside a checkout")))
	})
})

var _ = Describe("ModuleDir", func() {
	It("finds the files of a dependency", func(ctx SpecContext) {
		dir, err := programs.ModuleDir(ctx, "github.com/gardener/gardener")
		Expect(err).NotTo(HaveOccurred())
		Expect(filepath.Join(dir, "example", "seed-crds")).To(BeADirectory())
	})

	It("downloads a dependency that is not there yet", func(ctx SpecContext) {
		path := filepath.Join(enterCheckout(), "path")
		writeScript(filepath.Join(path, "go"), `case "$*" in
"list -m -json example.com/crds") echo '{"Version": "v1.2.3"}' ;;
"mod download -json example.com/crds@v1.2.3") echo '{"Dir": "/downloaded"}' ;;
esac`)
		GinkgoT().Setenv("PATH", path)
		Expect(programs.ModuleDir(ctx, "example.com/crds")).To(Equal("/downloaded"))
	})

	It("refuses a module that is no dependency", func(ctx SpecContext) {
		enterCheckout()
		Expect(programs.ModuleDir(ctx, "example.com/unknown")).Error().To(MatchError(ContainSubstring("not a known dependency")))
	})
})
