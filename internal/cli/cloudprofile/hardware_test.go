package cloudprofile_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

type constraints = []metalsim.Constraint

var _ = Describe("A size", func() {
	cores := metalsim.Constraint{Type: "cores", Min: 8, Max: 16}
	memory := func(lowest, highest int64) metalsim.Constraint {
		return metalsim.Constraint{Type: "memory", Min: lowest, Max: highest}
	}

	DescribeTable("becomes a machine type with", func(bounds constraints, wanted string, notes int) {
		sim.AddSize(metalsim.Size{ID: fixture.Size, Constraints: bounds})
		profile := generate()
		machineType := profile.MachineTypes[0]
		Expect(fmt.Sprint(&machineType.CPU, &machineType.Memory, &machineType.GPU)).To(Equal(wanted))
		Expect(profile.Notes).To(HaveLen(notes))
	},
		Entry("its lower bounds", constraints{cores, memory(64<<30, 96<<30)}, "8 64Gi 0", 0),
		Entry("decimal memory", constraints{cores, memory(128e9, 140e9)}, "8 128G 0", 0),
		Entry("odd memory rounded down", constraints{cores, memory(32<<30-1, 40<<30)}, "8 32767Mi 0", 0),
		Entry("the GPUs of all models", constraints{cores, memory(1<<40, 1<<40), {Type: "gpu", Identifier: "A*", Min: 2, Max: 4}, {Type: "gpu", Identifier: "B*", Min: 1, Max: 1}}, "8 1Ti 3", 0),
		Entry("no GPU that is optional", constraints{cores, memory(1<<30, 1<<30), {Type: "gpu", Max: 4}}, "8 1Gi 0", 0),
		Entry("upper bounds if it has no lower ones", constraints{{Type: "cores", Max: 4}, memory(-1, 4<<30)}, "4 4Gi 0", 2),
		Entry("zero if it has no bounds", constraints{}, "0 0 0", 2),
	)

	It("is unusable without machines, and left out if Gardener would refuse its name", func() {
		sim.AddSize(metalsim.Size{ID: "retired"})
		addMachine(fixture.Partition, metalsim.Size{ID: "big box"})
		profile := generate()
		Expect(profile.MachineTypes).To(HaveExactElements(
			And(HaveField("Name", fixture.Size), HaveField("Usable", HaveValue(BeTrue()))), And(HaveField("Name", "retired"), HaveField("Usable", HaveValue(BeFalse())))))
		Expect(profile.Notes).To(ConsistOf(note(`"big box" is left out`), note(`"retired" is marked as not usable`)))
		Expect(profile.Partitions[fixture.Partition].FirewallTypes).To(ConsistOf(fixture.Size))
	})

	It("stays usable while none of its machines is free", func() {
		before := generate()
		for _, machine := range sim.FreeMachines() {
			Expect(sim.LockMachine(*machine.ID)).To(Succeed())
		}
		Expect(generate().YAML).To(Equal(before.YAML))
	})
})

var _ = Describe("Partitions", func() {
	BeforeEach(func() {
		Expect(sim.AddPartition(metalsim.Partition{ID: "partition-b"})).To(Succeed())
		Expect(sim.AddPartition(metalsim.Partition{ID: "empty"})).To(Succeed())
		addMachine(fixture.Partition, metalsim.Size{ID: "small", Cores: 4})
		addMachine(fixture.Partition, metalsim.Size{ID: "a-gpu", Constraints: constraints{{Type: "cores", Min: 2}, {Type: "memory", Min: 1 << 30}, {Type: "gpu", Min: 1}}})
		addMachine("partition-b", metalsim.Size{ID: fixture.Size})
	})

	It("become zones if they have machines, with the smallest size as the firewall's default", func() {
		profile := generate()
		Expect(profile.Regions[0].Zones).To(HaveExactElements(
			And(HaveField("Name", fixture.Partition), HaveField("UnavailableMachineTypes", BeEmpty())),
			And(HaveField("Name", "partition-b"), HaveField("UnavailableMachineTypes", HaveExactElements("a-gpu", "small")))))
		Expect(profile.Partitions[fixture.Partition].FirewallTypes).To(HaveExactElements("small", fixture.Size, "a-gpu"))
		Expect(profile.Partitions["partition-b"].FirewallTypes).To(HaveExactElements(fixture.Size))
		Expect(profile.Notes).To(ConsistOf(note(`"empty" is left out`)))
	})

	It("can be chosen, and so can the firewall's sizes", func() {
		profile := generate("--partition=partition-a,empty,empty", "--firewall-type="+fixture.Size+",small")
		Expect(profile.Regions[0].Zones).To(HaveExactElements(HaveField("Name", "empty"), HaveField("Name", fixture.Partition)))
		Expect(profile.Partitions).To(And(HaveLen(2), HaveEach(HaveField("FirewallTypes", HaveExactElements(fixture.Size, "small")))))
		Expect(profile.Notes).To(ConsistOf(note(`"empty" has no machine of a firewall type`)))
	})
})

var _ = Describe("Hardware and images that are arm64", func() {
	BeforeEach(func() {
		addMachine(fixture.Partition, metalsim.Size{ID: "a1-arm", Cores: 2})
		addImages(metalsim.Image{ID: "debian-arm-12.0.1"})
	})

	It("get that architecture as a capability, and are not the firewall's default", func() {
		profile := generate("--arm64=*-arm*")
		Expect(profile.MachineTypes[0].GetArchitecture(profile.MachineCapabilities)).To(Equal("arm64"))
		Expect(profile.MachineTypes[1].GetArchitecture(profile.MachineCapabilities)).To(Equal("amd64"))
		Expect(profile.MachineImages[1].Versions[0].CapabilityFlavors).To(ConsistOf(HaveField("Capabilities", HaveKeyWithValue("architecture", ConsistOf("arm64")))))
		Expect(profile.Partitions[fixture.Partition].FirewallTypes).To(HaveExactElements(fixture.Size, "a1-arm"))
		Expect(profile.Notes).To(BeEmpty())
	})

	It("get a note where the firewall's defaults do not suit each other", func() {
		Expect(generate("--arm64=*-arm*", "--firewall-type=a1-arm").Notes).To(ConsistOf(note("differ in architecture")))
	})
})
