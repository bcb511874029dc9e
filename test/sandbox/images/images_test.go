package images

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("An image is a real program",
	func(image string, runs bool) {
		Expect(NewCatalog(nil).ProgramFor(image) != nil).To(Equal(runs))
	},
	Entry("with a tag", "example.com/metal-stack/firewall-controller-manager:v0.6.1", true),
	Entry("from a mirror with a port, by digest", "example.com:5000/gardener-extension-provider-metal:v1@sha256:00", true),
	Entry("not if it is duros-controller", "example.com/duros-controller", false),
)
