package charts_test

import (
	"bytes"
	"path"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
)

var _ = DescribeTable("A release has each chart with and without a v, for the version", func(version string) {
	release := bundle.Development(root)
	release.Version = version
	archives, err := release.Archives()
	Expect(err).NotTo(HaveOccurred())

	for _, chart := range bundle.Charts() {
		var pushed, installed, rendered []string
		for file, archive := range archives {
			loaded, err := loader.LoadArchive(bytes.NewReader(archive))
			Expect(err).NotTo(HaveOccurred())
			if loaded.Name() != string(chart) {
				continue
			}
			pushed = append(pushed, loaded.Metadata.Version)
			if matches, _ := path.Match(string(chart)+"-*.tgz", file); matches {
				installed = append(installed, file)
			}
			each := installation(chart)
			each.Archive = archive
			manifests, err := each.Render()
			Expect(err).NotTo(HaveOccurred())
			rendered = append(rendered, string(manifests.Manifest()))
		}
		Expect(pushed).To(ConsistOf("1.2.3", "v1.2.3"))
		Expect(installed).To(ConsistOf(string(chart)+"-1.2.3.tgz"), "the manual's helm command takes one file")
		Expect(rendered).To(HaveEach(rendered[0]))
	}
}, Entry(nil, "v1.2.3"), Entry(nil, "1.2.3"))
