package metalsim_test

import (
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("Importing holdings", func() {
	var holdings metalsim.Holdings
	BeforeEach(func() {
		source := stockedLab()
		request := machineIn(*source.privateNetwork(partitionID).ID)
		request.Tags = []string{"team=a"}
		must(source.allocateMachine(request))
		holdings = metalsim.Holdings{Networks: source.PrivateNetworks(), IPs: source.IPs(), Machines: source.Machines()}
	})

	It("keeps ids and tags, and lets the machine and its network be freed like any other", func() {
		l := stockedLabWith(metalsim.Options{Seed: 2, IPReleaseDelay: never})
		Expect(l.Import(holdings)).To(Succeed())
		machine, networkID := holdings.Machines[0], *holdings.Networks[0].ID
		Expect(l.findMachines(models.V1MachineFindRequest{Tags: []string{"team=a"}})).To(ConsistOf(
			And(haveID(*machine.ID), HaveField("Allocation.Allocationuuid", machine.Allocation.Allocationuuid)),
		))
		Expect(l.freeNetwork(networkID)).NotTo(Succeed(), "the machine's IP is in it")

		must(l.freeMachine(*machine.ID))
		l.FinishJobs()
		Expect(l.IPs()).To(BeEmpty())
		Expect(l.freeNetwork(networkID)).To(Succeed())
	})

	It("names a partition that is missing", func() {
		Expect(emptyLab(metalsim.Options{}).Import(holdings)).To(MatchError(ContainSubstring(partitionID)))
	})
})
