package hardware

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A booting machine", func() {
	It("gets a label for each tag that can be one", func() {
		Expect(labelsFromTags([]string{
			"example.com/rack=1", "plain", "spaces=a b", "networking.gardener.cloud/node-local-dns-enabled=true",
		})).To(Equal(map[string]string{"example.com/rack": "1"}))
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
