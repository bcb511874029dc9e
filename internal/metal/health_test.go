package metal_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A server's health", func() {
	var (
		sim *metalsim.Simulator
		api *metal.Client
		id  string
	)
	BeforeEach(func(ctx SpecContext) {
		sim = fixture.StartMetal()
		api = connect(sim.URL(), fixture.Credentials())
		worker, err := api.AllocateWorker(ctx, testOwner(), workerRequest("w"))
		Expect(err).NotTo(HaveOccurred())
		id = worker.ID
		sim.FinishJobs()
	})
	read := func(ctx SpecContext) metal.Machine {
		GinkgoHelper()
		machines, err := api.ProjectMachines(ctx, fixture.Project)
		Expect(machines, err).To(HaveLen(1))
		return machines[0]
	}

	It("is good after its installation", func(ctx SpecContext) {
		worker := read(ctx)
		Expect(worker).To(And(HaveField("Rack", HavePrefix("partition-a-rack")), HaveField("IPs", HaveLen(1))))
		Expect(worker.Health).To(And(HaveField("Liveliness", metal.Alive), HaveField("LastEvent.Name", metal.EventPhonedHome), HaveField("LastError", BeZero())))
		Expect(worker.Problem()).To(BeEmpty())
		Expect(api.Issues(ctx, testOwner())).To(BeEmpty())
	})

	It("tells since when it has been silent", func(ctx SpecContext) {
		Expect(sim.SetSilent(id, true)).To(Succeed())
		worker := read(ctx)
		Expect(worker.Describe()).To(Equal("server " + id + " in rack " + worker.Rack + ", which has been silent since " +
			worker.Health.LastHeard.UTC().Format(time.RFC3339) + " (liveliness Unknown, last event Phoned Home)"))
	})

	It("tells of a crash loop, whose issues only its owner gets", func(ctx SpecContext) {
		Expect(sim.SetCrashLoop(id, true)).To(Succeed())
		Expect(read(ctx).Problem()).To(Equal("is in a crash loop"))
		Expect(api.Issues(ctx, testOwner())).To(Equal(map[string][]string{id: {"crashloop", "last-event-error"}}))
		neighbour := testOwner()
		neighbour.ID = "neighbour"
		Expect(api.Issues(ctx, neighbour)).To(BeEmpty())
	})

	It("is not spoilt by a crash from before its allocation", func(ctx SpecContext) {
		Expect(sim.Crash(id, "an error of the previous owner")).To(Succeed())
		Expect(sim.Backdate(id, -time.Minute)).To(Succeed())
		Expect(read(ctx).Problem()).To(BeEmpty())
	})

	DescribeTable("quotes a crash", func(ctx SpecContext, sent, quoted string) {
		request := workerRequest("other")
		request.UserData = `{"passphrase": "correct-horse-battery", "unit": "download"}`
		other, err := api.AllocateWorker(ctx, testOwner(), request)
		Expect(err).NotTo(HaveOccurred())
		Expect(sim.Crash(other.ID, sent)).To(Succeed())
		Expect(api.WorkersNamed(ctx, testOwner(), "other")).To(ConsistOf(HaveField("Health.LastError.Message", quoted)))
	},
		Entry("as it is", "install md5sum mismatch on /dev/nvme0n1: exit status 1", "install md5sum mismatch on /dev/nvme0n1: exit status 1"),
		Entry("with only the host of a URL", "download of https://me:pw@images.example/os.lz4?sig=abc did not work", "download of images.example did not work"),
		Entry("without a bootstrap token", "cannot use abcdef.0123456789abcdef here", "cannot use [...] here"),
		Entry("without encoded data", "bad line c2VjcmV0/IHRleHQ+ eyJhbGciOi.eyJzdWIi.c2ln", "bad line [...]"),
		Entry("without a part of the user data", `unexpected "correct-horse-battery", line 3`, "unexpected [...] line 3"),
		Entry("without a labelled value", "login failed, password: open\nsesame", "login failed, password: [...]"),
		Entry("as one line of text", "a\x1b\r\nb\u202ec", "a b c"),
		Entry("in short", strings.Repeat("error ", 1000), strings.Repeat("error ", 32)+"error..."),
	)

	It("is never asked of all projects", func(ctx SpecContext) {
		sim.ResetCalls()
		Expect(api.Issues(ctx, metal.Owner{})).Error().To(HaveOccurred())
		Expect(api.ProjectMachines(ctx, "")).Error().To(HaveOccurred())
		Expect(api.ProjectIPs(ctx, "")).Error().To(HaveOccurred())
		Expect(sim.Calls()).To(BeEmpty())
	})
})
