package hardware

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

var _ = Describe("Stocking the simulator", func() {
	var (
		metal *metalsim.Simulator
		m     *manifests.Manifests
	)

	BeforeEach(func() {
		var err error
		metal, err = metalsim.Start(metalsim.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(metal.Close)
		m, err = manifests.Load("../../../example")
		Expect(err).NotTo(HaveOccurred())
		Expect(m.Complete()).To(Succeed())
	})

	It("provides machines for full pools and a roll of everything, and allocates nothing", func() {
		Expect(Stock(metal, m)).To(Succeed())
		Expect(metal.FreeMachines()).To(HaveLen((3 + 1) + (2 + 1) + machinesPerFirewall))
		Expect(metal.PrivateNetworks()).To(BeEmpty())
		Expect(metal.IPs()).To(BeEmpty())
	})

	DescribeTable("adds the node network that a Shoot brings, once",
		func(cidr string) {
			m.Shoot.Spec.Networking.Nodes = &cidr
			Expect(Stock(metal, m)).To(Succeed())
			Expect(Stock(metal, m)).To(Succeed())
			Expect(metal.PrivateNetworks()).To(ConsistOf(HaveField("Prefixes", ConsistOf(cidr))))
		},
		Entry("inside the super network", "10.0.4.0/22"),
		Entry("outside it", "172.16.0.0/24"),
	)

	DescribeTable("allocates the egress IPs, once",
		func(internet, other []string) {
			Expect(m.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) {
				config.Firewall.Networks = []string{"internet", "other"}
				config.Firewall.EgressRules = []metalv1alpha1.EgressRule{{NetworkID: "internet", IPs: internet}, {NetworkID: "other", IPs: other}}
			})).To(Succeed())
			Expect(Stock(metal, m)).To(Succeed())
			Expect(Stock(metal, m)).To(Succeed())
			Expect(metal.IPs()).To(And(HaveLen(len(internet)+len(other)), HaveEach(HaveField("Type", HaveValue(Equal("static"))))))
		},
		Entry("far apart in one network", []string{"203.0.113.5", "192.0.2.9"}, nil),
		Entry("close together in two networks", []string{"203.0.113.5"}, []string{"203.0.113.21"}),
		Entry("at the edges of a /24", []string{"203.0.113.0", "192.0.2.255"}, nil),
		Entry("where the super network would be", nil, []string{"10.0.0.7"}),
	)
})
