package metalsim_test

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/metal-stack/metal-go/api/client/firewall"
	"github.com/metal-stack/metal-go/api/client/partition"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func eventsOf(m *models.V1MachineResponse) (events []string) {
	for _, entry := range m.Events.Log {
		events = append(events, *entry.Event)
	}
	return events
}

var _ = Describe("Allocated machines", func() {
	type (
		update = models.V1MachineUpdateRequest
		query  = models.V1MachineFindRequest
	)
	var (
		l                      lab
		nodes, worker, gateway string
	)

	BeforeEach(func() {
		l = stockedLab()
		nodes = *l.privateNetwork(partitionID).ID
		request := machineIn(nodes)
		request.Hostname, request.Tags, request.SSHPubKeys = "host", []string{"a=1", "b=2"}, []string{sshKey}
		worker = *must(l.allocateMachine(request)).ID
		gateway = *must(l.allocateFirewall(firewallIn(nodes, internet))).ID
	})

	It("phone home later, and never count as succeeded", func() {
		Expect(eventsOf(must(l.getMachine(worker)))).To(Equal([]string{"Waiting"}))
		l.FinishJobs()

		found := must(l.getMachine(worker))
		Expect(eventsOf(found)).To(Equal([]string{"Phoned Home", "Booting New Kernel", "Installing", "Waiting"}))
		Expect(*found.Liveliness).To(Equal("Alive"))
		Expect(*found.Events.CrashLoop).To(BeFalse())
		Expect(*found.Allocation.Succeeded).To(BeFalse())
	})

	It("can crash and fall silent", func() {
		Expect(l.SetCrashLoop(worker, true)).To(Succeed())
		Expect(l.SetSilent(worker, true)).To(Succeed())
		Expect(l.getMachine(worker)).To(And(HaveField("Liveliness", HaveValue(Equal("Unknown"))), HaveField("Events.CrashLoop", HaveValue(BeTrue()))))
		Expect(l.freeMachine(worker)).To(HaveField("Liveliness", HaveValue(Equal("Dead"))))
	})

	It("get no further with an installation or a wipe while they are silent", func() {
		Expect(l.SetSilent(worker, true)).To(Succeed())
		l.FinishJobs()
		Expect(eventsOf(must(l.getMachine(worker)))).To(Equal([]string{"Waiting"}))
		Expect(l.SetSilent(worker, false)).To(Succeed())
		Expect(eventsOf(must(l.getMachine(worker)))).To(HaveExactElements("Phoned Home", "Booting New Kernel", "Installing", "Waiting"))

		Expect(l.SetSilent(worker, true)).To(Succeed())
		must(l.freeMachine(worker))
		l.FinishJobs()
		Expect(eventsOf(must(l.getMachine(worker)))[0]).To(Equal("Machine Reclaim"))
		Expect(l.SetSilent(worker, false)).To(Succeed())
		Expect(eventsOf(must(l.getMachine(worker)))[0]).To(Equal("Waiting"))
	})

	It("keep a crash as their last error after they have recovered", func() {
		Expect(l.SetCrashLoop(worker, true)).To(Succeed())
		l.FinishJobs()
		Expect(eventsOf(must(l.getMachine(worker)))).To(Equal([]string{"Crashed", "Waiting"}))
		Expect(l.SetCrashLoop(worker, false)).To(Succeed())
		found := must(l.getMachine(worker))
		Expect(eventsOf(found)[0]).To(Equal("Phoned Home"))
		Expect(found.Events).To(And(HaveField("CrashLoop", HaveValue(BeFalse())), HaveField("LastErrorEvent.Event", HaveValue(Equal("Crashed")))))
	})

	DescribeTable("have their issues evaluated", func(request string, status int, reply string) {
		Expect(errors.Join(l.SetCrashLoop(worker, true), l.SetSilent(worker, true), l.SetSilentBMC(worker, true))).To(Succeed())
		Expect(l.raw(http.MethodPost, "/v1/machine/issues/evaluate", request)).To(And(HaveField("Status", status), HaveField("Body", ContainSubstring(reply))))
	},
		Entry("all", `{}`, http.StatusOK, `["liveliness-unknown","crashloop","last-event-error","bmc-info-outdated"]`),
		Entry("by severity", `{"severity": "major"}`, http.StatusOK, `["liveliness-unknown","crashloop","bmc-info-outdated"]`),
		Entry("by type, where omit wins", `{"only": ["crashloop", "liveliness-unknown"], "omit": ["liveliness-unknown"]}`, http.StatusOK, `["crashloop"]`),
		Entry("without old errors", `{"only": ["last-event-error"], "last_error_threshold": 1}`, http.StatusOK, "null"),
		Entry("as null if the search finds none", `{"allocation_role": "firewall"}`, http.StatusOK, "null"),
		Entry("not for an unknown type", `{"omit": ["rust"]}`, http.StatusBadRequest, "unknown issue type"),
		Entry("not for an unknown severity", `{"severity": "grave"}`, http.StatusBadRequest, "unknown issue severity"),
	)

	DescribeTable("are searched",
		func(q query, count int) { Expect(l.findMachines(q)).To(HaveLen(count)) },
		Entry("along with free ones by an empty filter", query{}, poolSize),
		Entry("along with free ones by hardware", query{PartitionID: partitionID, Sizeid: sizeID}, poolSize),
		Entry("along with firewalls by project", query{AllocationProject: projectID}, 2),
		Entry("by role", query{AllocationRole: "machine"}, 1),
		Entry("by the allocation's name", query{AllocationName: "worker"}, 1),
		Entry("not by the hardware's name", query{Name: "worker"}, 0),
		Entry("by hostname and concrete image", query{AllocationHostname: "host", AllocationImageID: machineImage}, 1),
		Entry("by all tags", query{Tags: []string{"a=1", "b=2"}}, 1),
		Entry("not by some tags", query{Tags: []string{"a=1", "b=3"}}, 0),
		Entry("by network", query{NetworkIds: []string{internet}}, 1),
		Entry("by IP", query{NetworkIps: []string{"10.0.0.1"}}, 1),
		Entry("by state", query{StateValue: "LOCKED"}, 0),
	)

	It("are firewalls only if allocated as such", func() {
		search := firewall.NewFindFirewallsParams().WithBody(&models.V1FirewallFindRequest{AllocationRole: "machine"})
		Expect(payload(l.api.Firewall().FindFirewalls(search, nil))).To(ConsistOf(haveID(gateway)))
		Expect(l.getFirewall(gateway)).To(haveID(gateway))
		Expect(errorOf(l.getFirewall(worker))).To(beRefused(404, "machine is not a firewall"))
	})

	DescribeTable("are found by a search alone, and fail after their free, once the operator has deleted their",
		func(kind, id, field string, remove, restore func()) {
			remove()
			beMissing := func(machine string) OmegaMatcher {
				return beRefused(404, fmt.Sprintf("error finding %[1]s %[2]q for machine %[3]q: NotFound no %[1]s with id %[2]q found", kind, id, machine))
			}
			Expect(errorOf(l.getMachine(worker))).To(beMissing(worker))
			Expect(errorOf(l.getFirewall(gateway))).To(beMissing(gateway))
			Expect(l.findMachines(query{ID: worker, Sizeid: sizeID, PartitionID: partitionID})).To(ConsistOf(HaveField(field, haveID(""))))
			Expect(errorOf(l.allocateMachine(machineIn(nodes)))).To(beRefused(400, "no "+kind))

			Expect(errorOf(l.freeMachine(worker))).To(beMissing(worker))
			Expect(l.Machines()).To(ConsistOf(haveID(gateway)))

			restore()
			Expect(l.getMachine(gateway)).To(HaveField(field, haveID(id)))
		},
		Entry("size", "size", sizeID, "Size", func() { l.RemoveSize(sizeID) }, func() { l.AddSize(metalsim.Size{ID: sizeID}) }),
		Entry("partition", "partition", partitionID, "Partition", func() { l.RemovePartition(partitionID) }, func() {
			Expect(l.AddPartition(metalsim.Partition{ID: partitionID})).To(Succeed())
		}),
	)

	Describe("when updated", func() {
		It("get new tags, and keep the server's", func() {
			Expect(l.updateMachine(update{ID: &worker, Tags: []string{"c=3"}})).To(HaveField("Tags",
				ConsistOf("c=3", ContainSubstring("/rack="), ContainSubstring("/chassis="), ContainSubstring(".asn="))))
		})

		It("cannot lose their tags or keys", func() {
			Expect(l.updateMachine(update{ID: &worker, Tags: []string{}, SSHPubKeys: []string{}})).
				To(And(HaveField("Tags", ContainElement("a=1")), HaveField("Allocation.SSHPubKeys", ConsistOf(sshKey))))
		})

		It("get new keys", func() {
			Expect(l.updateMachine(update{ID: &gateway, SSHPubKeys: []string{sshKey}})).To(HaveField("Allocation.SSHPubKeys", ConsistOf(sshKey)))
		})
	})

	Describe("when freed", func() {
		It("lose allocation and tags at once, and stop installing", func() {
			freed := must(l.freeMachine(gateway))
			Expect(freed.Allocation).To(BeNil())
			Expect(freed.Tags).To(BeEmpty())
			Expect(eventsOf(freed)[0]).To(Equal("Machine Reclaim"))

			l.FinishJobs()
			Expect(eventsOf(must(l.getMachine(gateway)))).To(Equal([]string{"Waiting", "Machine Reclaim", "Waiting"}))
			Expect(errorOf(l.getFirewall(gateway))).To(beRefused(404, "machine is not a firewall"))
			Expect(errorOf(l.updateMachine(update{ID: &gateway}))).To(beRefused(400, "only allocated"))
		})

		It("release their IPs in two later steps, and block the network until then", func() {
			must(l.freeMachine(gateway))
			l.FinishJobs()
			must(l.freeMachine(worker))
			Expect(l.IPs()).To(ConsistOf(HaveField("Tags", HaveLen(1))))

			Expect(l.RunNextJob()).To(BeTrue())
			Expect(l.IPs()).To(ConsistOf(HaveField("Tags", BeEmpty())))
			Expect(l.freeNetwork(nodes)).To(beRefused(422, "has ips"))

			Expect(l.RunNextJob()).To(BeTrue())
			Expect(l.freeNetwork(nodes)).To(Succeed())
		})

		It("leave behind static IPs and those that another machine uses", func() {
			must(l.updateIP(models.V1IPUpdateRequest{Ipaddress: new("203.0.113.1"), Type: new("static")}))
			sharer := machineIn(nodes)
			sharer.Ips = []string{"10.0.0.1"}
			sharerID := *must(l.allocateMachine(sharer)).ID

			must(l.freeMachine(worker))
			must(l.freeMachine(gateway))
			l.FinishJobs()
			Expect(l.IPs()).To(HaveExactElements(
				And(haveAddress("10.0.0.1"), HaveField("Tags", ConsistOf(HaveSuffix(sharerID)))),
				And(haveAddress("203.0.113.1"), HaveField("Tags", BeEmpty())),
			))
		})

		It("can be freed again, which hits the next owner", func() {
			must(l.freeMachine(worker))
			Expect(l.freeMachine(worker)).To(HaveField("Allocation", BeNil()))

			next := machineIn(nodes)
			next.UUID = worker
			must(l.allocateMachine(next))
			l.FinishJobs()
			Expect(l.findIPs(models.V1IPFindRequest{Machineid: worker})).To(ConsistOf(haveAddress("10.0.0.3")))

			must(l.freeMachine(worker))
			Expect(l.Machines()).To(ConsistOf(haveID(gateway)))
		})

		It("must exist and not be locked", func() {
			Expect(errorOf(l.freeMachine("x"))).To(beRefused(404, `NotFound no machine with id "x" found`))
			Expect(l.LockMachine(worker)).To(Succeed())
			Expect(errorOf(l.freeMachine(worker))).To(beRefused(422, "machine is locked"))
			Expect(l.UnlockMachine(worker)).To(Succeed())
			Expect(l.freeMachine(worker)).To(HaveField("Allocation", BeNil()))
		})
	})
})

var _ = Describe("Background jobs", func() {
	It("run by themselves", func() {
		l := stockedLabWith(metalsim.Options{})
		worker := *must(l.allocateMachine(machineIn(*l.privateNetwork(partitionID).ID))).ID
		Eventually(l.Machines, patience).Should(ConsistOf(WithTransform(eventsOf, ContainElement(metalsim.EventPhonedHome))))

		must(l.freeMachine(worker))
		Eventually(l.IPs, patience).Should(BeEmpty())
	})

	It("keep a freed machine out of the pool until it is reclaimed", func() {
		l := stockedLab()
		l.SetReclaimTime(never)
		request := machineIn(*l.privateNetwork(partitionID).ID)
		for range poolSize {
			must(l.freeMachine(*must(l.allocateMachine(request)).ID))
		}
		Expect(errorOf(l.allocateMachine(request))).To(beRefused(422, "no machine available"))
		Expect(payload(l.api.Partition().PartitionCapacity(partition.NewPartitionCapacityParams().WithBody(&models.V1PartitionCapacityRequest{}), nil))).To(
			ConsistOf(HaveField("Servers", ConsistOf(And(HaveField("Free", BeZero()), HaveField("Allocated", BeZero()), HaveField("Other", BeEquivalentTo(poolSize)))))))

		l.FinishJobs()
		Expect(l.allocateMachine(request)).NotTo(BeNil())
	})
})
