package metalsim_test

import (
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func haveAddress(address string) types.GomegaMatcher {
	return HaveField("Ipaddress", HaveValue(Equal(address)))
}

var _ = Describe("IPs", func() {
	type (
		allocation = models.V1IPAllocateRequest
		update     = models.V1IPUpdateRequest
		query      = models.V1IPFindRequest
	)
	var l lab

	BeforeEach(func() { l = stockedLab() })

	Describe("allocation", func() {
		It("hands out the lowest free address, each time under a new uuid", func() {
			first := must(l.allocateIP(ipIn(internet)))
			Expect(first).To(And(haveAddress("203.0.113.1"), HaveField("Type", HaveValue(Equal("ephemeral")))))
			Expect(l.allocateIP(ipIn(internet))).To(haveAddress("203.0.113.2"))

			Expect(l.freeIP("203.0.113.1")).To(Succeed())
			Expect(l.allocateIP(ipIn(internet))).To(And(haveAddress("203.0.113.1"), HaveField("Allocationuuid", Not(Equal(first.Allocationuuid)))))
		})

		It("moves on to the next prefix, then runs out with a 500", func() {
			Expect(l.AddNetwork(metalsim.Network{ID: "tiny", Prefixes: []string{"192.0.2.8/30", "192.0.2.0/30"}})).To(Succeed())
			for _, address := range []string{"192.0.2.9", "192.0.2.10", "192.0.2.1", "192.0.2.2"} {
				Expect(l.allocateIP(ipIn("tiny"))).To(haveAddress(address))
			}
			Expect(errorOf(l.allocateIP(ipIn("tiny")))).To(beRefused(500, "no ips left"))
		})

		It("defaults to the network's only family, else to IPv4", func() {
			Expect(l.AddNetwork(metalsim.Network{ID: "v6", Prefixes: []string{"2001:db8:6::/64"}})).To(Succeed())
			Expect(l.allocateIP(ipIn("v6"))).To(haveAddress("2001:db8:6::1"))

			request := ipIn(*l.privateNetwork(dualStackID).ID)
			Expect(l.allocateIP(request)).To(haveAddress("10.4.0.1"))
			request.Addressfamily = "IPv6"
			Expect(l.allocateIP(request)).To(haveAddress("2001:db8::1"))
		})

		It("serves other projects from shared networks only", func() {
			theirs := models.V1NetworkAllocateRequest{Projectid: otherProject, Partitionid: partitionID}
			Expect(errorOf(l.allocateIP(ipIn(*must(l.allocateNetwork(theirs)).ID)))).To(beRefused(422, "not shared"))
			theirs.Shared = true
			Expect(l.allocateIP(ipIn(*must(l.allocateNetwork(theirs)).ID))).To(haveAddress("10.0.4.1"))
		})

		DescribeTable("fails",
			func(request allocation, status int, message string) {
				Expect(errorOf(l.allocateIP(request))).To(beRefused(status, message))
			},
			Entry("without a network", ipIn(""), 400, "networkid"),
			Entry("without a project", allocation{Networkid: new(internet)}, 400, "projectid"),
			Entry("for an absent family", allocation{Networkid: new(internet), Projectid: new(projectID), Addressfamily: "IPv6"}, 400, "IPv6"),
			Entry("for an unknown network", ipIn("x"), 404, "no network"),
			Entry("for an unknown project", allocation{Networkid: new(internet), Projectid: new("x")}, 404, "project with id:x not found"),
		)

		It("hands out a specific address once, if it is in the network", func() {
			request := ipIn(internet)
			Expect(l.allocateSpecificIP("203.0.113.7", request)).To(haveAddress("203.0.113.7"))
			Expect(errorOf(l.allocateSpecificIP("203.0.113.7", request))).To(beRefused(409, "ip already allocated"))
			Expect(errorOf(l.allocateSpecificIP("192.0.2.7", request))).To(beRefused(422, "not contained in any of the defined prefixes"))
			request.Addressfamily = "IPv4"
			Expect(errorOf(l.allocateSpecificIP("203.0.113.8", request))).To(beRefused(400, "specificIP and addressfamily"))
		})
	})

	Context("with a tagged IP", func() {
		const address = "203.0.113.1"

		BeforeEach(func() {
			must(l.allocateIP(allocation{Networkid: new(internet), Projectid: new(projectID), Name: "web", Tags: []string{"k=2", "k=1", "k=2"}}))
		})

		DescribeTable("an update",
			func(tags, expected []string) {
				must(l.updateIP(update{Ipaddress: new(address), Tags: tags}))
				Expect(l.getIP(address)).To(And(HaveField("Tags", expected), HaveField("Name", "web")))
			},
			Entry("keeps the sorted, distinct tags for null", nil, []string{"k=1", "k=2"}),
			Entry("clears them for []", []string{}, []string{}),
			Entry("replaces them otherwise", []string{"z", "a"}, []string{"a", "z"}),
		)

		It("turns ephemeral into static, but not back", func() {
			must(l.updateIP(update{Ipaddress: new(address), Type: new("static")}))
			Expect(l.updateIP(update{Ipaddress: new(address)})).To(HaveField("Type", HaveValue(Equal("static"))))
			Expect(errorOf(l.updateIP(update{Ipaddress: new(address), Type: new("ephemeral")}))).To(beRefused(400, "static to ephemeral"))
		})

		It("frees it once, even if it is static", func() {
			must(l.updateIP(update{Ipaddress: new(address), Type: new("static")}))
			Expect(l.freeIP(address)).To(Succeed())
			Expect(l.freeIP(address)).To(beRefused(404, "no ip"))
			Expect(errorOf(l.updateIP(update{Ipaddress: new(address)}))).To(beRefused(404, "no ip"))
		})

		It("does not free it while it has machine scope", func() {
			must(l.updateIP(update{Ipaddress: new(address), Tags: []string{"machine.metal-stack.io/id=m"}}))
			Expect(l.freeIP(address)).To(beRefused(400, "ip with machine scope can not be deleted"))
			must(l.updateIP(update{Ipaddress: new(address), Tags: []string{}}))
			Expect(l.freeIP(address)).To(Succeed())
		})

		DescribeTable("a search",
			func(q query, count int) {
				must(l.allocateIP(allocation{Networkid: new(internet), Projectid: new(otherProject), Type: new("static"), Machineid: "m", Tags: []string{"k=1"}}))
				Expect(l.findIPs(q)).To(HaveLen(count))
			},
			Entry("spans all projects when empty", query{}, 2),
			Entry("by project", query{Projectid: projectID}, 1),
			Entry("by address", query{Ipaddress: address}, 1),
			Entry("by network and prefix", query{Networkid: internet, Networkprefix: "203.0.113.0/24"}, 2),
			Entry("by another network", query{Networkid: "x"}, 0),
			Entry("by type", query{Type: "static"}, 1),
			Entry("by family", query{Addressfamily: "IPv6"}, 0),
			Entry("needs all tags", query{Tags: []string{"k=1", "k=2"}}, 1),
			Entry("needs whole tags", query{Tags: []string{"k"}}, 0),
			Entry("by machine", query{Machineid: "m"}, 1),
		)
	})
})
