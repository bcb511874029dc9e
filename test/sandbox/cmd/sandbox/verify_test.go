package main

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The demo's proof that nothing is left", func() {
	ownNetwork := holding{kind: "network", id: "own", details: "10.0.0.0/22"}
	egressIP := holding{kind: "ip", id: "203.0.113.5", details: "static"}
	before := inventory{ownNetwork, egressIP}

	It("holds when metal-api has what it had before", func() {
		Expect(compareInventories(before, inventory{egressIP, ownNetwork})).To(Succeed())
	})

	DescribeTable("fails",
		func(after inventory, message string) {
			Expect(compareInventories(before, after)).To(MatchError(ContainSubstring(message)))
		},
		Entry("for a leaked machine", inventory{ownNetwork, egressIP, {kind: "machine", id: "m1"}}, "left behind in metal-api: machine m1"),
		Entry("for a tag left on an IP", inventory{ownNetwork, {kind: "ip", id: egressIP.id, details: "static, tagged"}}, "left behind in metal-api: ip"),
		Entry("for a user's network that was freed", inventory{egressIP}, "gone or changed in metal-api: network own"),
	)
})
