package metalsim_test

import (
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("Stock", func() {
	var l lab

	BeforeEach(func() { l = stockedLab() })

	It("gives every partition a super and an underlay network of its own", func() {
		Expect(l.getNetwork(metalsim.SuperNetworkID(partitionID))).To(And(
			HaveField("Prefixes", ConsistOf("10.0.0.0/14")),
			HaveField("Privatesuper", HaveValue(BeTrue())),
			HaveField("Defaultchildprefixlength", map[string]int64{"IPv4": 22}),
		))
		Expect(l.getNetwork(metalsim.SuperNetworkID(dualStackID))).To(HaveField("Prefixes", ConsistOf("10.4.0.0/14", "2001:db8::/48")))
		Expect(l.findNetworks(models.V1NetworkFindRequest{Underlay: true})).To(ConsistOf(
			And(haveID(metalsim.UnderlayNetworkID(partitionID)), HaveField("Prefixes", ConsistOf("198.18.0.0/22"))),
			And(haveID(metalsim.UnderlayNetworkID(dualStackID)), HaveField("Prefixes", ConsistOf("198.18.4.0/22"))),
		))
	})

	It("gives external networks different default prefixes", func() {
		Expect(l.AddNetwork(metalsim.Network{ID: "a", Labels: map[string]string{"k": "v"}})).To(Succeed())
		Expect(l.AddNetwork(metalsim.Network{ID: "b"})).To(Succeed())
		Expect(l.getNetwork("a")).To(And(HaveField("Prefixes", ConsistOf("198.19.0.0/24")), HaveField("Labels", HaveKeyWithValue("k", "v"))))
		Expect(l.getNetwork("b")).To(And(HaveField("Prefixes", ConsistOf("198.19.1.0/24")), HaveField("Networktype", HaveValue(Equal("external")))))
	})

	It("adds private networks that later allocations steer around", func() {
		own := metalsim.Network{ID: "own", PartitionID: partitionID, ProjectID: projectID, Private: true, Prefixes: []string{"10.0.0.0/21"}}
		Expect(l.AddNetwork(own)).To(Succeed())
		Expect(l.AddNetwork(metalsim.Network{ID: "storage", PartitionID: partitionID, Shared: true})).To(Succeed())

		Expect(l.getNetwork("storage")).To(And(HaveField("Shared", true), HaveField("Prefixes", ConsistOf("10.0.8.0/22"))))
		Expect(l.privateNetwork(partitionID).Prefixes).To(ConsistOf("10.0.12.0/22"))
	})

	It("loses nothing when repeated", func() {
		must(l.allocateMachine(machineIn(*l.privateNetwork(partitionID).ID, internet)))
		networks, machines := l.Networks(), l.Machines()

		Expect(l.AddPartition(metalsim.Partition{ID: partitionID})).To(Succeed())
		Expect(l.AddPartition(metalsim.Partition{ID: dualStackID})).To(Succeed())
		Expect(l.AddNetwork(metalsim.Network{ID: internet})).To(Succeed())
		Expect(l.AddNetwork(metalsim.Network{ID: internet, Prefixes: []string{"203.0.113.0/24"}})).To(Succeed())
		l.AddSize(metalsim.Size{ID: sizeID})
		l.AddProject(metalsim.Project{ID: projectID})

		Expect(l.Networks()).To(Equal(networks))
		Expect(l.Machines()).To(Equal(machines))
	})

	It("applies what a repeat adds", func() {
		Expect(l.AddImage(metalsim.Image{ID: firewallImage})).To(Succeed())
		Expect(l.AddPartition(metalsim.Partition{ID: partitionID, IPv6Prefix: "2001:db8:1::/48"})).To(Succeed())

		nodes := l.privateNetwork(partitionID)
		request := machineIn(*nodes.ID)
		request.Imageid = new(firewallImage)
		Expect(nodes.Prefixes).To(HaveLen(2))
		Expect(l.allocateMachine(request)).To(HaveField("Allocation.Image.Features", ConsistOf("firewall", "machine")))
	})

	It("refuses to move a prefix that is in use", func() {
		l.privateNetwork(partitionID)
		must(l.allocateIP(ipIn(internet)))
		Expect(l.AddPartition(metalsim.Partition{ID: partitionID, IPv4Prefix: "172.16.0.0/16"})).To(MatchError(ContainSubstring("in use")))
		Expect(l.AddNetwork(metalsim.Network{ID: internet, Prefixes: []string{"192.0.2.0/24"}})).To(MatchError(ContainSubstring("in use")))
	})

	It("says what is wrong with a description, and adds nothing", func() {
		networks := l.Networks()
		for message, err := range map[string]error{
			"invalid prefix":              l.AddPartition(metalsim.Partition{ID: "p", IPv4Prefix: "10.0.0.0"}),
			"not an IPv4 prefix":          l.AddPartition(metalsim.Partition{ID: "p", IPv4Prefix: "2001:db8:2::/48"}),
			"cannot be cut":               l.AddPartition(metalsim.Partition{ID: "p", IPv4Prefix: "172.16.0.0/24"}),
			`overlaps network "internet"`: l.AddNetwork(metalsim.Network{ID: "n", Prefixes: []string{"203.0.113.128/25"}}),
			`partition "q" was not added`: l.AddNetwork(metalsim.Network{ID: "n", PartitionID: "q", Private: true}),
			`partition "p" was not added`: l.AddMachines("p", sizeID, 1),
			`size "s" was not added`:      l.AddMachines(partitionID, "s", 1),
			"not of the form":             l.AddImage(metalsim.Image{ID: "ubuntu"}),
			"does not end in a version":   l.AddImage(metalsim.Image{ID: "ubuntu-latest"}),
			`machine "m" does not exist`:  l.LockMachine("m"),
		} {
			Expect(err).To(MatchError(ContainSubstring(message)))
		}
		Expect(l.Networks()).To(Equal(networks))
	})
})
