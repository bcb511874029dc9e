package hardware

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metalgo "github.com/metal-stack/metal-go"
	"github.com/metal-stack/metal-go/api/client/filesystemlayout"
	"github.com/metal-stack/metal-go/api/client/network"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

func startWithExample() (*metalsim.Simulator, *manifests.Manifests) {
	GinkgoHelper()
	metal, err := metalsim.Start(metalsim.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(metal.Close)
	m, err := manifests.Load("../../../example")
	Expect(err).NotTo(HaveOccurred())
	Expect(m.Complete()).To(Succeed())
	return metal, m
}

var _ = Describe("Stocking the simulator", func() {
	var (
		metal    *metalsim.Simulator
		m        *manifests.Manifests
		supplier *Supplier
	)

	BeforeEach(func() {
		metal, m = startWithExample()
		supplier = &Supplier{Metal: metal}
	})

	DescribeTable("with a fixed number of free servers adds those and the first shoot's minimum, and none for an edit", func(free int) {
		bySize := func() map[string]int {
			counts := map[string]int{}
			for _, server := range metal.FreeMachines() {
				counts[*server.Size.ID]++
			}
			return counts
		}
		m.CloudProfile.Spec.MachineTypes = append(m.CloudProfile.Spec.MachineTypes, gardencorev1beta1.MachineType{Name: "unused"})
		supplier.FreeServers = &free
		Expect(supplier.Stock(m)).To(Succeed())
		first := bySize()
		Expect([]int{first["c1-medium-x86"], first["c1-large-x86"], first["n1-medium-x86"], first["unused"]}).To(Equal([]int{2 + free, 1 + free, 1 + free, free}))

		m.Shoot.Spec.Provider.Workers[0].Minimum = 9
		Expect(supplier.Stock(m)).To(Succeed())
		Expect(bySize()).To(Equal(first))
	},
		Entry("none", 0),
		Entry("two", 2),
	)

	DescribeTable("with an edited key", func(fixed bool, outcome OmegaMatcher) {
		signIn := func() error {
			api, err := metalgo.NewClient(metal.URL(), metalgo.HMACAuth(string(m.Secret.Data[metalv1alpha1.SecretKeyHMAC]), metalsim.AuthTypeAdmin))
			Expect(err).NotTo(HaveOccurred())
			_, err = api.Network().ListNetworks(network.NewListNetworksParams(), nil)
			return err
		}
		supplier.FixedCredentials = fixed
		Expect(supplier.Stock(m)).To(Succeed())
		Expect(signIn()).To(Succeed())

		m.Secret.Data[metalv1alpha1.SecretKeyHMAC] = []byte("edited")
		Expect(supplier.Stock(m)).To(Succeed())
		Expect(signIn()).To(outcome)
	},
		Entry("accepts it", false, Succeed()),
		Entry("refuses it if the credentials are fixed", true, MatchError(ContainSubstring("403"))),
	)

	It("provides machines for full pools and a roll of everything, and allocates nothing", func() {
		Expect(supplier.Stock(m)).To(Succeed())
		Expect(metal.FreeMachines()).To(HaveLen((3 + 1) + (2 + 1) + machinesPerFirewall))
		Expect(metal.PrivateNetworks()).To(BeEmpty())
		Expect(metal.IPs()).To(BeEmpty())
	})

	It("adds the layout that a pool names", func() {
		database, err := manifests.Load("../../../example/cloudprofile.yaml", "../../../example/database")
		Expect(err).NotTo(HaveOccurred())
		Expect(database.Complete()).To(Succeed())
		Expect(supplier.Stock(database)).To(Succeed())
		Expect(metal.Client().Filesystemlayout().ListFilesystemLayouts(filesystemlayout.NewListFilesystemLayoutsParams(), nil)).To(
			HaveField("Payload", ContainElement(HaveField("ID", HaveValue(Equal("raid1"))))))
	})

	DescribeTable("adds the node network that a Shoot brings, once",
		func(cidr string) {
			m.Shoot.Spec.Networking.Nodes = &cidr
			Expect(supplier.Stock(m)).To(Succeed())
			Expect(supplier.Stock(m)).To(Succeed())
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
			Expect(supplier.Stock(m)).To(Succeed())
			Expect(supplier.Stock(m)).To(Succeed())
			Expect(metal.IPs()).To(And(HaveLen(len(internet)+len(other)), HaveEach(HaveField("Type", HaveValue(Equal("static"))))))
		},
		Entry("far apart in one network", []string{"203.0.113.5", "192.0.2.9"}, nil),
		Entry("close together in two networks", []string{"203.0.113.5"}, []string{"203.0.113.21"}),
		Entry("at the edges of a /24", []string{"203.0.113.0", "192.0.2.255"}, nil),
		Entry("where the super network would be", nil, []string{"10.0.0.7"}),
	)
})
