package metal_test

import (
	"net/http"
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("Resources", func() {
	var (
		sim *metalsim.Simulator
		api *metal.Client
	)
	BeforeEach(func() {
		sim = fixture.StartMetal()
		api = connect(sim.URL(), fixture.Credentials())
	})

	It("count as freed when they are gone", func(ctx SpecContext) {
		Expect(api.FreeNetwork(ctx, "gone")).To(BeEmpty())
		Expect(api.FreeIP(ctx, netip.MustParseAddr("192.0.2.1"))).To(Succeed())
		Expect(api.FreeWorker(ctx, testOwner(), "gone", "node")).To(BeFalse())
	})

	It("lose their last tag", func(ctx SpecContext) {
		address := fixture.AllocateIP(sim, fixture.Project, fixture.Internet, "static", "a=b")
		ip, err := api.IP(ctx, netip.MustParseAddr(address))
		Expect(err).NotTo(HaveOccurred())
		Expect(api.SetIPTags(ctx, ip, nil)).To(Succeed())
		Expect(fixture.TagsByIP(sim, fixture.Project)).To(HaveKeyWithValue(address, BeEmpty()))
	})

	It("are not taken for ours when the server ignores a filter", func(ctx SpecContext) {
		reply := func(operation metalsim.Operation, body string) {
			sim.Inject(metalsim.Fault{Operation: operation, Effect: metalsim.RawReply(http.StatusOK, "application/json", body)})
		}
		reply(metalsim.FindNetworks, `[{"id": "unlabelled", "projectid": "project-a"}]`)
		reply(metalsim.FindMachines, `[{"id": "free"},
			{"id": "firewall", "tags": ["`+testOwner().Tag()+`"], "allocation": {"project": "project-a", "role": "firewall"}},
			{"id": "neighbour", "tags": ["cluster.metal-stack.io/id=other"], "allocation": {"project": "project-a", "role": "machine"}}]`)
		Expect(api.OwnedNetworks(ctx, testOwner())).To(BeEmpty())
		Expect(api.Workers(ctx, testOwner())).To(BeEmpty())
	})

	Context("in a dual-stack partition", func() {
		BeforeEach(func() {
			Expect(sim.AddPartition(metalsim.Partition{ID: fixture.Partition, IPv6Prefix: "2001:db8::/48"})).To(Succeed())
		})

		It("get an IPv4 network only", func(ctx SpecContext) {
			network, err := api.AllocateNodeNetwork(ctx, testOwner(), "web")
			Expect(err).NotTo(HaveOccurred())
			Expect(network.Prefixes).To(ConsistOf(HaveField("Addr().Is4()", true)))
		})

		It("are not half freed while an IP remains", func(ctx SpecContext) {
			Expect(sim.AddNetwork(metalsim.Network{ID: "dual", Private: true, ProjectID: fixture.Project, PartitionID: fixture.Partition})).To(Succeed())
			address := fixture.AllocateIP(sim, fixture.Project, "dual", "static")

			Expect(api.FreeNetwork(ctx, "dual")).To(ConsistOf(HaveField("Address", netip.MustParseAddr(address))))
			Expect(sim.Count(metalsim.FreeNetwork)).To(BeZero())
			Expect(api.Network(ctx, "dual")).To(HaveField("Prefixes", HaveLen(2)))
		})
	})

	DescribeTable("belong to a cluster by its whole ID", func(tag string, owned bool) {
		Expect(metal.Owner{ID: "abc"}.Owns(tag)).To(Equal(owned))
	},
		Entry(nil, "cluster.metal-stack.io/id=abc", true),
		Entry(nil, "cluster.metal-stack.io/id/egress=abc", true),
		Entry(nil, "cluster.metal-stack.io/id/namespace/service=abc/default/web", true),
		Entry(nil, "cluster.metal-stack.io/id/namespace/service=abcd/default/web", false),
		Entry(nil, "cluster.metal-stack.io/id/namespace/service=other/abc/web", false),
		Entry(nil, "cluster.metal-stack.io/name=abc", false),
		Entry(nil, "abc", false),
	)
})
