package images_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version"
)

var ownImage = "mirror.example.com/own@sha256:" + strings.Repeat("1", 64)

func load(overrides string) (images.Vector, error) {
	path := filepath.Join(GinkgoT().TempDir(), "images.yaml")
	Expect(os.WriteFile(path, []byte(overrides), 0o600)).To(Succeed())
	return images.Load(ownImage, path)
}

var _ = Describe("The image vector", func() {
	It("tags the extension's own image with its version", func() {
		vector, err := images.Load("", "")
		Expect(err).NotTo(HaveOccurred())
		Expect(vector.For("1.34.3")).To(HaveKeyWithValue(images.Extension, HaveSuffix("/gardener-extension-provider-metal:"+version.Get())))
		Expect(vector.Ignored).To(BeEmpty())
	})

	It("prefers the running image's reference to that, and an override to both", func() {
		for overrides, reference := range map[string]string{
			"images: []": ownImage,
			"images: [{name: gardener-extension-provider-metal, repository: example.com/driver, tag: v1}]": "example.com/driver:v1",
			"images: [{name: gardener-extension-provider-metal, tag: v1}]":                                 "mirror.example.com/own:v1",
			"images: [{name: gardener-extension-provider-metal, tag: v1, targetVersion: '< 1.30'}]":        ownImage,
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
		Expect(vector.Ignored).To(ConsistOf(string(images.StockMachineDriver)))
	})

	DescribeTable("takes an override with", func(override, reference string) {
		vector, err := load("images:\n- {name: somebody-elses, repository: example.com/x}\n- {name: metalccm, " + override + "}")
		Expect(err).NotTo(HaveOccurred())
		Expect(vector.For("1.34.3")).To(HaveKeyWithValue(images.CloudController, reference))
		Expect(vector.Ignored).To(ConsistOf("somebody-elses"))
	},
		Entry("a tag", "repository: example.com/ccm, tag: v1", "example.com/ccm:v1"),
		Entry("an unquoted tag that looks like a number", "repository: example.com/ccm, tag: 1.10", "example.com/ccm:1.10"),
		Entry("an unquoted version", "repository: example.com/ccm, tag: 007, targetVersion: 1.340", "ghcr.io/metal-stack/metal-ccm:v0.9.10"),
		Entry("keys in another case, as Gardener takes them", "Repository: example.com/ccm, Tag: v1", "example.com/ccm:v1"),
		Entry("no tag", "repository: example.com/ccm", "example.com/ccm:v0.9.10"),
		Entry("an empty tag", `repository: example.com/ccm, tag: ""`, "example.com/ccm:v0.9.10"),
		Entry("an empty repository", "repository: , tag: v1", "ghcr.io/metal-stack/metal-ccm:v1"),
		Entry("a ref, and all else empty", `ref: 'example.com/ccm:v1', repository: "", tag: "", targetVersion: "", architectures: []`, "example.com/ccm:v1"),
		Entry("no tag, for this Kubernetes version", "repository: example.com/ccm, targetVersion: '>= 1.34'", "example.com/ccm:v0.9.10"),
		Entry("a digest", "repository: example.com/ccm, tag: 'sha256:abc'", "example.com/ccm@sha256:abc"),
		Entry("another Kubernetes version", "repository: example.com/ccm, tag: v1, targetVersion: '>= 1.35'", "ghcr.io/metal-stack/metal-ccm:v0.9.10"),
	)

	DescribeTable("takes as absent", func(override string, ignored ...string) {
		vector, err := load("images:\n- " + override)
		Expect(err).NotTo(HaveOccurred())
		plain, err := load("")
		Expect(err).NotTo(HaveOccurred())
		builtIn, err := plain.For("1.34.3")
		Expect(err).NotTo(HaveOccurred())
		Expect(vector.For("1.34.3")).To(Equal(builtIn))
		Expect(vector.Ignored).To(ConsistOf(ignored))
	},
		Entry("an override of nulls", "{name: metalccm, repository: , tag: }", "metalccm"),
		Entry("an override of empty texts", `{name: metalccm, repository: "", tag: "", ref: ""}`, "metalccm"),
		Entry("an override with a misspelt key", "{name: metalccm, repo: example.com/ccm}", "metalccm"),
		Entry("an override with a misspelt name", "{name: metal-ccm, repository: example.com/ccm}", "metal-ccm"),
		Entry("an empty override of our own image", "{name: gardener-extension-provider-metal, tag: }", "gardener-extension-provider-metal"),
		Entry("an empty override of the stock driver", "{name: machine-controller-manager-provider-metal, repository: , tag: }", string(images.StockMachineDriver)),
		Entry("a tag for the stock driver", "{name: machine-controller-manager-provider-metal, tag: v0.1.29}", string(images.StockMachineDriver)),
		Entry("an empty item", ""),
	)

	DescribeTable("refuses, naming the field,", func(override, message string) {
		Expect(load("images:\n- {name: droptailer}\n- " + override)).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry("an image without a name", "{repository: example.com/ccm}", "images[1].name"),
		Entry("a ref beside a tag", "{name: metalccm, ref: 'example.com/ccm:v1', tag: v2}", "images[1].tag"),
		Entry("a version that is none", "{name: metalccm, tag: v1, targetVersion: newest}", "images[1].targetVersion"),
		Entry("a list for a repository", "{name: metalccm, repository: [a]}", "repository"),
	)
})
