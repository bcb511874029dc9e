package metalsim_test

import (
	"slices"

	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func beAttached(networkID, networkType string, ips ...string) types.GomegaMatcher {
	return And(
		HaveField("Networkid", HaveValue(Equal(networkID))),
		HaveField("Networktype", HaveValue(Equal(networkType))),
		HaveField("Ips", ConsistOf(ips)),
	)
}

var _ = Describe("Allocating a machine", func() {
	type allocation = models.V1MachineAllocateRequest
	var (
		l       lab
		request allocation
	)

	BeforeEach(func() {
		l = stockedLab()
		for _, n := range []metalsim.Network{
			{ID: "nodes", PartitionID: partitionID, ProjectID: projectID, Private: true},
			{ID: "second", PartitionID: partitionID, ProjectID: projectID, Private: true},
			{ID: "storage", PartitionID: partitionID, ProjectID: projectID, Shared: true},
			{ID: "foreign", PartitionID: partitionID, ProjectID: otherProject, Private: true},
			{ID: "far", PartitionID: dualStackID, ProjectID: projectID, Private: true},
		} {
			Expect(l.AddNetwork(n)).To(Succeed())
		}
		request = machineIn("nodes")
	})

	It("fills in the defaults and acquires an IP", func() {
		request.SSHPubKeys, request.UserData = []string{sshKey}, "{}"
		worker := must(l.allocateMachine(request))

		Expect(worker.Allocation).To(And(
			HaveField("Hostname", HaveValue(Equal("metal"))),
			HaveField("Role", HaveValue(Equal("machine"))),
			HaveField("Image", haveID(machineImage)),
			HaveField("SSHPubKeys", ConsistOf(sshKey)),
			HaveField("UserData", "{}"),
			HaveField("DNSServers", ConsistOf(&models.V1DNSServer{IP: new("192.0.2.53")})),
			HaveField("NtpServers", ConsistOf(&models.V1NTPServer{Address: new("ntp.example.com")})),
			HaveField("Networks", ConsistOf(beAttached("nodes", "privateprimaryunshared", "10.0.0.1"))),
		))
		Expect(l.IPs()).To(ConsistOf(And(
			HaveField("Description", "autoassigned"),
			HaveField("Tags", ConsistOf("machine.metal-stack.io/id="+*worker.ID)),
		)))
	})

	It("replaces the partition's DNS servers with those requested", func() {
		request.DNSServers = []*models.V1DNSServer{{IP: new("192.0.2.1")}}
		Expect(l.allocateMachine(request)).To(HaveField("Allocation.DNSServers", request.DNSServers))
	})

	It("keeps the last value of a tag, and the server's above all", func() {
		request.Tags = []string{"k=1", "k=2", "bare", "machine.metal-stack.io/rack=mine"}
		worker := must(l.allocateMachine(request))
		Expect(worker.Tags).To(ConsistOf("k=2", "bare", "machine.metal-stack.io/rack="+worker.Rackid,
			HavePrefix("machine.metal-stack.io/chassis="), "machine.metal-stack.io/network.primary.asn=4200000000"))
	})

	It("acquires one IP per family, in the order of the network's prefixes", func() {
		Expect(l.AddNetwork(metalsim.Network{ID: "far", Prefixes: []string{"2001:db8::/64", "10.4.0.0/22"}})).To(Succeed())
		Expect(l.AddMachines(dualStackID, sizeID, 1)).To(Succeed())
		request.Partitionid, request.Networks = new(dualStackID), networksNamed("far")
		Expect(l.allocateMachine(request)).To(HaveField("Allocation.Networks",
			ConsistOf(HaveField("Ips", HaveExactElements("2001:db8::1", "10.4.0.1")))))
	})

	It("takes a lone shared network as the primary one", func() {
		Expect(l.allocateMachine(machineIn("storage"))).To(HaveField("Allocation.Networks",
			ConsistOf(beAttached("storage", "privateprimaryshared", "10.0.8.1"))))
	})

	It("connects a firewall to the underlay too, and to a named IP in place of a new one", func() {
		must(l.allocateSpecificIP("203.0.113.9", ipIn(internet)))
		gateway := firewallIn("nodes", "storage", internet)
		gateway.Ips = []string{"203.0.113.9"}

		Expect(l.allocateFirewall(gateway)).To(HaveField("Allocation.Networks", ConsistOf(
			beAttached("nodes", "privateprimaryunshared", "10.0.0.1"),
			beAttached("storage", "privatesecondaryshared", "10.0.8.1"),
			beAttached(internet, "external", "203.0.113.9"),
			beAttached(metalsim.UnderlayNetworkID(partitionID), "underlay", "198.18.0.1"),
		)))
	})

	It("reports the first of several faults, in the server's order", func() {
		l.AddSize(metalsim.Size{ID: "bare", NoDefaultLayout: true})
		l.AddFilesystemLayout("raid")
		must(l.allocateFirewall(firewallIn("nodes")))
		l.AddProject(metalsim.Project{ID: projectID, MachineQuota: 1})
		request = allocation{Imageid: new("ubuntu-9"), Sizeid: new("x"), Partitionid: new("x"), SSHPubKeys: []string{""}}

		for _, step := range []struct {
			status  int
			message string
			repair  func()
		}{
			{400, "network ids", func() { request.Networks = networksNamed("x") }},
			{400, "no image", func() { request.Imageid = new(machineImage) }},
			{400, "no size", func() { request.Sizeid = new("bare") }},
			{400, "no partition", func() { request.Partitionid = new(partitionID) }},
			{422, "project id", func() { request.Projectid = new("x") }},
			{422, "SSH key", func() { request.SSHPubKeys = nil }},
			{404, "project with id:x not found", func() { request.Projectid = new(projectID) }},
			{422, "project quota for machines reached", func() { l.AddProject(metalsim.Project{ID: projectID}) }},
			{422, "could not find a matching filesystemLayout", func() { request.Filesystemlayoutid = "x" }},
			{404, "no filesystemlayout", func() { request.Filesystemlayoutid = "raid" }},
			{422, "no machine available", func() { Expect(l.AddMachines(partitionID, "bare", 1)).To(Succeed()) }},
			{404, "no network", func() { request.Networks = networksNamed("nodes") }},
		} {
			Expect(errorOf(l.allocateMachine(request))).To(beRefused(step.status, step.message))
			step.repair()
		}
		Expect(l.allocateMachine(request)).To(HaveField("Allocation.Filesystemlayout", haveID("raid")))
	})

	inNetworks := func(ids ...string) func() { return func() { request.Networks = networksNamed(ids...) } }

	DescribeTable("fails and takes nothing",
		func(spoil func(), status int, message string) {
			spoil()
			ips := l.IPs()
			Expect(errorOf(l.allocateMachine(request))).To(beRefused(status, message))
			Expect(l.Machines()).To(BeEmpty())
			Expect(l.IPs()).To(Equal(ips))
		},
		Entry("with a firewall's image", func() { request.Imageid = new(firewallImage) }, 400, "not usable for a machine"),
		Entry("with a name as DNS server", func() { request.DNSServers = []*models.V1DNSServer{{IP: new("example.com")}} }, 400, "dns server"),
		Entry("with four DNS servers", func() {
			request.DNSServers = slices.Repeat([]*models.V1DNSServer{{IP: new("192.0.2.1")}}, 4)
		}, 400, "three dns servers"),
		Entry("with a malformed NTP server", func() { request.NtpServers = []*models.V1NTPServer{{Address: new("a b")}} }, 400, "ntp server"),
		Entry("with six NTP servers", func() {
			request.NtpServers = slices.Repeat([]*models.V1NTPServer{{Address: new("192.0.2.1")}}, 6)
		}, 400, "five ntp servers"),
		Entry("with an image that the size does not support", func() {
			l.AddSize(metalsim.Size{ID: sizeID, UnsupportedImages: []string{machineImage}})
		}, 422, "given size:c1 with image:ubuntu-24.4.20250101 does violate image constraint"),
		Entry("with a constrained image that has no patch level", func() {
			Expect(l.AddImage(metalsim.Image{ID: "ubuntu-26.4"})).To(Succeed())
			l.AddSize(metalsim.Size{ID: sizeID, UnsupportedImages: []string{machineImage}})
			request.Imageid = new("ubuntu-26.4")
		}, 422, "no patch version given"),
		Entry("with a layout for another disk", func() {
			l.AddSize(metalsim.Size{ID: sizeID, LayoutDisk: metalsim.Disk{Device: "/dev/nvme0n1"}})
		}, 422, "unable to check for fsl match:device:/dev/nvme0n1 does not exist"),
		Entry("with a layout for a larger disk", func() {
			l.AddSize(metalsim.Size{ID: sizeID, StorageBytes: 1 << 30, LayoutDisk: metalsim.Disk{Bytes: 2 << 30}})
		}, 422, "required:2048MiB, existing:1024MiB"),
		Entry("without a private network", inNetworks(internet), 422, "unable to gather networks:no private network given"),
		Entry("with two private networks", inNetworks("nodes", "second"), 422, "only one primary private network"),
		Entry("with an additional shared network", inNetworks("nodes", "storage"), 422, "machines are not allowed"),
		Entry("with a network twice", inNetworks("nodes", internet, internet), 422, "not unique"),
		Entry("in another project's network", inNetworks("foreign"), 422, "does not belong"),
		Entry("in another partition's network", inNetworks("far"), 422, "must be located in the partition"),
		Entry("in the super network", inNetworks("nodes", metalsim.SuperNetworkID(partitionID)), 422, "super networks are not allowed"),
		Entry("in the underlay", inNetworks("nodes", metalsim.UnderlayNetworkID(partitionID)), 422, "underlay networks are not allowed"),
		Entry("with neither autoacquire nor an IP", func() { request.Networks[0].Autoacquire = new(false) }, 422, "missing ip(s)"),
		Entry("with an unknown IP", func() { request.Ips = []string{"10.0.0.9"} }, 404, "no ip"),
		Entry("with an IP of an unlisted network", func() {
			request.Ips = []string{*must(l.allocateIP(ipIn(internet))).Ipaddress}
		}, 422, "not in any of the given networks"),
		Entry("with another project's IP", func() {
			theirs := must(l.allocateIP(models.V1IPAllocateRequest{Networkid: new(internet), Projectid: new(otherProject)}))
			request.Networks, request.Ips = networksNamed("nodes", internet), []string{*theirs.Ipaddress}
		}, 422, "does not belong"),
		Entry("when a network has no IP left", func() {
			Expect(l.AddNetwork(metalsim.Network{ID: "full", Prefixes: []string{"192.0.2.0/31"}})).To(Succeed())
			request.Networks = networksNamed("nodes", "full")
		}, 500, "no ips left"),
	)

	It("counts only firewalls against the machine quota", func() {
		l.AddProject(metalsim.Project{ID: projectID, MachineQuota: 1})
		must(l.allocateMachine(request))
		must(l.allocateMachine(request))
		must(l.allocateFirewall(firewallIn("nodes")))
		Expect(errorOf(l.allocateMachine(request))).To(beRefused(422, "project quota for machines reached"))
	})

	It("skips locked, reserved and dead machines, and those held for another project", func() {
		free := l.FreeMachines()
		Expect(l.LockMachine(*free[0].ID)).To(Succeed())
		Expect(l.ReserveMachine(*free[1].ID)).To(Succeed())
		Expect(l.SetSilent(*free[2].ID, true)).To(Succeed())
		l.AddSizeReservation(metalsim.SizeReservation{PartitionID: partitionID, SizeID: sizeID, ProjectID: otherProject, Amount: 2})

		must(l.allocateMachine(request))
		Expect(errorOf(l.allocateMachine(request))).To(beRefused(422, "no machine available"))
		request.Projectid, request.Networks = new(otherProject), networksNamed("foreign")
		must(l.allocateMachine(request))
		must(l.allocateMachine(request))
		Expect(l.FreeMachines()).To(ConsistOf(haveID(*free[0].ID), haveID(*free[1].ID), haveID(*free[2].ID)))
	})

	It("serves a project with room in its reservation, even if the others' reservations exceed the stock", func() {
		l.AddSizeReservation(metalsim.SizeReservation{PartitionID: partitionID, SizeID: sizeID, ProjectID: otherProject, Amount: 100})
		l.AddSizeReservation(metalsim.SizeReservation{PartitionID: partitionID, SizeID: sizeID, ProjectID: projectID, Amount: 1})
		must(l.allocateMachine(request))
		Expect(errorOf(l.allocateMachine(request))).To(beRefused(422, "no machine available"))
	})

	It("sets what a project has beyond its reservation against the reservation of another", func() {
		for range poolSize - 1 {
			must(l.allocateMachine(request))
		}
		l.AddSizeReservation(metalsim.SizeReservation{PartitionID: partitionID, SizeID: sizeID, ProjectID: "earlier", Amount: 1})
		Expect(errorOf(l.allocateMachine(request))).To(beRefused(422, "no machine available"))
		l.AddSizeReservation(metalsim.SizeReservation{PartitionID: partitionID, SizeID: sizeID, ProjectID: projectID, Amount: 1})
		must(l.allocateMachine(request))
	})

	It("neither shows a machine nor counts it for its rack until its allocation is written", func() {
		Expect(l.AddMachines(partitionID, sizeID, 9)).To(Succeed())
		must(l.allocateMachine(request))
		must(l.allocateMachine(request))
		l.SetAllocationTime(never)
		atOnce := make(chan struct{})
		close(atOnce)
		l.Inject(metalsim.Fault{Operation: metalsim.AllocateMachine, Effect: metalsim.Late(atOnce)})
		for range 4 {
			Expect(errorOf(l.allocateMachine(request))).To(HaveOccurred())
		}
		Expect(l.Machines()).To(HaveLen(2))

		l.FinishJobs()
		byRack := map[string]int{}
		for _, m := range l.Machines() {
			byRack[m.Rackid]++
		}
		Expect(byRack).To(ConsistOf(1, 1, 4))
	})

	It("takes the machine that a uuid names, even a reserved one, but only once", func() {
		request.UUID, request.Sizeid, request.Partitionid = *l.FreeMachines()[0].ID, nil, nil
		Expect(l.ReserveMachine(request.UUID)).To(Succeed())
		Expect(l.allocateMachine(request)).To(haveID(request.UUID))
		Expect(errorOf(l.allocateMachine(request))).To(beRefused(422, "already allocated"))
	})

	It("spreads the bearers of a placement tag over the racks, before the project's other machines", func() {
		Expect(l.AddMachines(partitionID, sizeID, 9)).To(Succeed())
		crowded := partitionID + "-rack01"
		for _, m := range must(l.findMachines(models.V1MachineFindRequest{Rackid: crowded}))[:3] {
			other := machineIn("nodes")
			other.UUID = *m.ID
			must(l.allocateMachine(other))
		}

		request.Tags, request.PlacementTags = []string{"cluster=a"}, []string{"cluster=a"}
		var racks []string
		for range 3 {
			racks = append(racks, must(l.allocateMachine(request)).Rackid)
		}
		Expect(racks[:2]).To(ConsistOf(partitionID+"-rack02", partitionID+"-rack03"))
		Expect(racks[2]).To(Equal(crowded))
	})
})
