package images_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/version"
)

func load(overrides string) (images.Vector, error) {
	path := filepath.Join(GinkgoT().TempDir(), "images.yaml")
	Expect(os.WriteFile(path, []byte(overrides), 0o600)).To(Succeed())
	return images.Load("mirror.example.com/own@sha256:1", path)
}

var _ = Describe("The image vector", func() {
	It("tags the extension's own image with its version", func() {
		vector, err := images.Load("", "")
		Expect(err).NotTo(HaveOccurred())
		Expect(vector.For("1.34.3")).To(HaveKeyWithValue(images.Extension, HaveSuffix("/gardener-extension-provider-metal:"+version.Get())))
		Expect(vector.IsOverridden(images.StockMachineDriver)).To(BeFalse())
	})

	It("prefers the running image's reference to that, and an override to both", func() {
		for overrides, reference := range map[string]string{
			"images: []": "mirror.example.com/own@sha256:1",
			"images: [{name: gardener-extension-provider-metal, repository: example.com/driver, tag: v1}]": "example.com/driver:v1",
		} {
			vector, err := load(overrides)
			Expect(err).NotTo(HaveOccurred())
			Expect(vector.For("1.34.3")).To(HaveKeyWithValue(images.Extension, reference))
		}
	})

	It("accepts an override of the stock machine driver, and deploys nothing from it", func() {
		vector, err := load("images: [{name: machine-controller-manager-provider-metal, repository: example.com/stock, tag: v0.1.29}]")
		Expect(err).NotTo(HaveOccurred())
		Expect(vector.For("1.34.3")).NotTo(ContainElement(HavePrefix("example.com/stock")))
		Expect(vector.IsOverridden(images.StockMachineDriver)).To(BeTrue())
	})

	DescribeTable("takes an override with", func(override, reference string) {
		vector, err := load("images:\n- {name: somebody-elses, repository: example.com/x}\n- {name: metalccm, " + override + "}")
		Expect(err).NotTo(HaveOccurred())
		Expect(vector.For("1.34.3")).To(HaveKeyWithValue(images.CloudController, reference))
		Expect(vector.IsOverridden(images.CloudController)).To(BeTrue())
	},
		Entry("a tag", "repository: example.com/ccm, tag: v1", "example.com/ccm:v1"),
		Entry("no tag", "repository: example.com/ccm", "example.com/ccm:v0.9.10"),
		Entry("a digest", "repository: example.com/ccm, tag: 'sha256:abc'", "example.com/ccm@sha256:abc"),
		Entry("another Kubernetes version", "repository: example.com/ccm, tag: v1, targetVersion: '>= 1.35'", "ghcr.io/metal-stack/metal-ccm:v0.9.10"),
	)

	It("refuses a broken override, naming the field", func() {
		Expect(load("images:\n- name: metalccm")).Error().To(MatchError(ContainSubstring("images[0].ref/repository")))
	})
})
