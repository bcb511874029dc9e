package hardware

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A booting machine", func() {
	It("has Gardener's labels, and leaves its other tags to metal-ccm", func() {
		Expect(labelsFromTags([]string{
			"worker.gardener.cloud/pool=default", "kubernetes.io/arch=amd64", "machine.metal-stack.io/rack=1", "plain",
		})).To(Equal(map[string]string{"worker.gardener.cloud/pool": "default", "kubernetes.io/arch": "amd64"}))
	})

	It("finds its files in the user data", func() {
		const userData = `{"storage":{"files":[{"path":"/a","contents":{"source":"data:,x%3A%20a+b"}}]}}`
		Expect(ignitionFile(userData, "/a")).To(BeEquivalentTo("x: a+b"))
		Expect(ignitionFile(userData, "/b")).Error().To(MatchError("the user data has no file /b"))
	})

	It("resolves no name that the sandbox does not serve", func() {
		unresolved := &firewallController{resolve: func(string) string { return "" }}
		Expect(unresolved.newClient("https://kube-apiserver", nil, "")).Error().To(MatchError(ContainSubstring("is not an address")))
	})
})
