package metalsim_test

import (
	"net/http"
	"net/netip"

	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("Networks", func() {
	type (
		allocation = models.V1NetworkAllocateRequest
		query      = models.V1NetworkFindRequest
	)
	var l lab

	BeforeEach(func() { l = stockedLab() })

	Describe("allocation", func() {
		It("makes a new network of every request, however alike", func() {
			request := allocation{Projectid: projectID, Partitionid: partitionID, Name: "nodes", Labels: map[string]string{"k": "v"}}
			first, second := must(l.allocateNetwork(request)), must(l.allocateNetwork(request))

			Expect(first.Prefixes).To(ConsistOf("10.0.0.0/22"))
			Expect(second.Prefixes).To(ConsistOf("10.0.4.0/22"))
			Expect(first.Vrf).NotTo(Equal(second.Vrf))
			Expect(first.Labels).To(Equal(request.Labels))
			Expect(first.Parentnetworkid).To(Equal(metalsim.SuperNetworkID(partitionID)))
			Expect(*first.Networktype).To(Equal("child"))
		})

		It("orders the families of a dual-stack network at random", func() {
			var ipv4First []bool
			for range 16 {
				prefixes := l.privateNetwork(dualStackID).Prefixes
				Expect(prefixes).To(ConsistOf(HaveSuffix("/22"), HaveSuffix("/64")))
				ipv4First = append(ipv4First, netip.MustParsePrefix(prefixes[0]).Addr().Is4())
			}
			Expect(ipv4First).To(ContainElements(true, false))
		})

		It("is restricted by a family, but not by a length", func() {
			Expect(l.allocateNetwork(allocation{Projectid: projectID, Partitionid: dualStackID, Addressfamily: "IPv4"})).
				To(HaveField("Prefixes", ConsistOf("10.4.0.0/22")))
			Expect(l.allocateNetwork(allocation{Projectid: projectID, Partitionid: dualStackID, Length: map[string]int64{"IPv4": 24}})).
				To(HaveField("Prefixes", ConsistOf("10.4.4.0/24", "2001:db8::/64")))
		})

		DescribeTable("fails",
			func(request allocation, status int, message string) {
				Expect(errorOf(l.allocateNetwork(request))).To(beRefused(status, message))
				Expect(l.PrivateNetworks()).To(BeEmpty())
			},
			Entry("without a project", allocation{Partitionid: partitionID}, 400, "projectid"),
			Entry("without a partition", allocation{Projectid: projectID}, 400, "partitionid"),
			Entry("for an invalid family", allocation{Projectid: projectID, Partitionid: partitionID, Addressfamily: "IPv5"}, 400, "IPv5"),
			Entry("for a family without a length", allocation{Projectid: projectID, Partitionid: partitionID, Addressfamily: "IPv6"}, 400, "IPv6"),
			Entry("for an unknown project", allocation{Projectid: "x", Partitionid: partitionID}, 404, "project with id:x not found"),
			Entry("for an unknown partition", allocation{Projectid: projectID, Partitionid: "x"}, 404, "no partition"),
			Entry("for too short a length", allocation{Projectid: projectID, Partitionid: partitionID, Length: map[string]int64{"IPv4": 8}},
				422, "cannot allocate free child prefix"),
		)

		It("exhausts the super network, and leaks the other family's prefixes from then on", func() {
			Expect(l.AddPartition(metalsim.Partition{ID: dualStackID, IPv4Prefix: "172.16.0.0/21"})).To(Succeed())
			l.privateNetwork(dualStackID)
			l.privateNetwork(dualStackID)
			for range 16 {
				Expect(errorOf(l.allocateNetwork(allocation{Projectid: projectID, Partitionid: dualStackID}))).
					To(beRefused(422, "cannot allocate free child prefix"))
			}
			consumption := must(l.getNetwork(metalsim.SuperNetworkID(dualStackID))).Consumption
			Expect(*consumption.IPV4.UsedPrefixes).To(BeEquivalentTo(2))
			Expect(*consumption.IPV6.UsedPrefixes).To(BeNumerically(">", 2))
		})
	})

	It("count reserved addresses as used", func() {
		nodes := *l.privateNetwork(dualStackID).ID
		must(l.allocateIP(ipIn(nodes)))

		found := must(l.getNetwork(nodes))
		Expect(found.Usage).To(Equal(found.Consumption.IPV4))
		Expect(*found.Usage.AvailableIps).To(BeEquivalentTo(1024))
		Expect(*found.Usage.UsedIps).To(BeEquivalentTo(3))
		Expect(*found.Consumption.IPV6.UsedIps).To(BeEquivalentTo(1))
	})

	It("are null in an empty list, but [] in an empty search", func() {
		empty := emptyLab(metalsim.Options{})
		Expect(empty.raw(http.MethodGet, "/v1/network", "").Body).To(Equal("null"))
		Expect(empty.raw(http.MethodPost, "/v1/network/find", "{}").Body).To(Equal("[]"))
	})

	DescribeTable("are searched",
		func(q query, count int) {
			must(l.allocateNetwork(allocation{Projectid: projectID, Partitionid: partitionID, Name: "a", Labels: map[string]string{"k": "v", "l": "w"}}))
			must(l.allocateNetwork(allocation{Projectid: otherProject, Partitionid: partitionID, Labels: map[string]string{"k": "v"}}))
			Expect(l.findNetworks(q)).To(HaveLen(count))
		},
		Entry("across all projects by an empty filter", query{}, 7),
		Entry("by project", query{Projectid: projectID}, 1),
		Entry("by all fields at once", query{Projectid: otherProject, Name: "a"}, 0),
		Entry("by label", query{Labels: map[string]string{"k": "v"}}, 2),
		Entry("by all labels at once", query{Labels: map[string]string{"k": "v", "l": "w"}}, 1),
		Entry("not by a label's key alone", query{Labels: map[string]string{"k": ""}}, 0),
		Entry("by own prefix", query{Prefixes: []string{"10.0.0.0/22"}}, 1),
		Entry("not by containment", query{Prefixes: []string{"10.0.0.0/24"}}, 0),
		Entry("by destination", query{Destinationprefixes: []string{"0.0.0.0/0"}, Nat: true}, 1),
		Entry("by parent", query{Parentnetworkid: metalsim.SuperNetworkID(partitionID)}, 2),
		Entry("by kind and partition", query{Privatesuper: true, Partitionid: partitionID}, 1),
		Entry("by family", query{Addressfamily: "IPv6"}, 1),
	)

	It("refuse a search with a malformed prefix", func() {
		Expect(errorOf(l.findNetworks(query{Prefixes: []string{"10.0.0.0"}}))).To(beRefused(400, "invalid prefix"))
	})

	Describe("freeing", func() {
		It("works once, and makes the prefix available again", func() {
			nodes := l.privateNetwork(partitionID)
			Expect(l.freeNetwork(*nodes.ID)).To(Succeed())
			Expect(l.freeNetwork(*nodes.ID)).To(beRefused(404, "NotFound no network"))
			Expect(l.privateNetwork(partitionID).Prefixes).To(Equal(nodes.Prefixes))
		})

		It("fails as long as an IP remains", func() {
			nodes := *l.privateNetwork(partitionID).ID
			address := *must(l.allocateIP(ipIn(nodes))).Ipaddress
			Expect(l.freeNetwork(nodes)).To(beRefused(422, "has ips"))
			Expect(l.freeIP(address)).To(Succeed())
			Expect(l.freeNetwork(nodes)).To(Succeed())
		})

		It("fails for a network that is not private", func() {
			Expect(l.freeNetwork(internet)).To(beRefused(422, "is no child prefix"))
		})

		failToFreeDualStack := func(occupiedPrefix int) (id string) {
			nodes := l.privateNetwork(dualStackID)
			address := netip.MustParsePrefix(nodes.Prefixes[occupiedPrefix]).Addr().Next().String()
			must(l.allocateSpecificIP(address, ipIn(*nodes.ID)))
			Expect(l.freeNetwork(*nodes.ID)).To(beRefused(422, "has ips"))
			Expect(l.freeIP(address)).To(Succeed())
			return *nodes.ID
		}

		It("does no harm when the first of two prefixes has IPs", func() {
			Expect(l.freeNetwork(failToFreeDualStack(0))).To(Succeed())
		})

		It("poisons the network for good when only the second has IPs", func() {
			id := failToFreeDualStack(1)

			Expect(l.freeNetwork(id)).To(beRefused(422, "unable to find prefix"))
			Expect(errorOf(l.getNetwork(id))).To(beRefused(422, "prefix usage for cidr"))
			Expect(errorOf(l.listNetworks())).To(beRefused(422, "prefix usage for cidr"))
			Expect(errorOf(l.findNetworks(query{Projectid: projectID}))).To(beRefused(422, "prefix usage for cidr"))
			Expect(l.findNetworks(query{Partitionid: partitionID})).To(HaveLen(2))
			Expect(l.PrivateNetworks()).To(ConsistOf(haveID(id)))
		})
	})
})
