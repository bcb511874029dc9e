package metalsim_test

import (
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("Power commands", func() {
	var (
		l  lab
		id string
	)
	// send carries the commands out, and returns the machine's liveliness and last event afterwards.
	send := func(commands ...string) string {
		GinkgoHelper()
		for _, command := range commands {
			Expect(l.raw(http.MethodPost, "/v1/machine/"+id+"/power/"+command, "{}").Status).To(Equal(http.StatusOK))
		}
		l.FinishJobs()
		found := must(l.getMachine(id))
		return *found.Liveliness + ", " + *found.Events.Log[0].Event
	}
	BeforeEach(func() {
		l = stockedLabWith(metalsim.Options{ProvisioningTime: time.Hour})
		id = *must(l.allocateMachine(machineIn(*l.privateNetwork(partitionID).ID))).ID
	})

	It("wipe a machine whose installation has not ended", func() {
		Expect(must(l.getMachine(id)).Allocation.BootInfo).To(BeNil())
		send("cycle")
		Expect(l.Wipes(id)).To(Equal(1))
	})

	Context("for an installed machine", func() {
		BeforeEach(func() { l.FinishJobs() })

		DescribeTable("end a hang, although it is locked, and keep the disks", func(command string) {
			Expect(l.LockMachine(id)).To(Succeed())
			Expect(l.HangMachine(id)).To(Succeed())
			Expect(send()).To(Equal("Unknown, Phoned Home"))
			Expect(send(command)).To(Equal("Alive, Phoned Home"))
			Expect(l.Wipes(id)).To(BeZero())
		}, Entry(nil, "cycle"), Entry(nil, "reset"))

		It("do not revive it if it is dead", func() {
			Expect(l.SetSilent(id, true)).To(Succeed())
			Expect(send("cycle")).To(Equal("Unknown, Planned Reboot"))
			Expect(l.SetSilent(id, false)).To(Succeed())
			Expect(send()).To(Equal("Alive, Phoned Home"))
		})

		It("do not switch it on with a cycle", func() {
			Expect(send("off", "cycle")).To(Equal("Unknown, Planned Reboot"))
			Expect(send("on")).To(Equal("Alive, Phoned Home"))
		})

		It("wipe it after pxe, unless disk follows", func() {
			send("pxe", "disk", "cycle")
			Expect(l.Wipes(id)).To(BeZero())
			send("pxe", "cycle")
			Expect(l.Wipes(id)).To(Equal(1))
		})
	})
})
