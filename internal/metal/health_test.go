package metal_test

import (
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
		Expect(worker.Health.Problem(time.Now())).To(BeEmpty())
		Expect(api.Issues(ctx, testOwner())).To(BeEmpty())
	})

	It("tells for how long it has been silent", func(ctx SpecContext) {
		Expect(sim.SetSilent(id, true)).To(Succeed())
		health := read(ctx).Health
		Expect(health.Problem(health.LastHeard.Add(12 * time.Minute))).To(Equal("has been silent for 12m, after the event Phoned Home"))
	})

	It("tells of a crash loop, whose issues only its owner gets", func(ctx SpecContext) {
		Expect(sim.SetCrashLoop(id, true)).To(Succeed())
		Expect(read(ctx).Health.Problem(time.Now())).To(Equal("is in a crash loop"))
		Expect(api.Issues(ctx, testOwner())).To(Equal(map[string][]string{id: {"crashloop", "last-event-error"}}))
		neighbour := testOwner()
		neighbour.ID = "neighbour"
		Expect(api.Issues(ctx, neighbour)).To(BeEmpty())
	})

	It("is never asked of all projects", func(ctx SpecContext) {
		sim.ResetCalls()
		Expect(api.Issues(ctx, metal.Owner{})).Error().To(HaveOccurred())
		Expect(api.ProjectMachines(ctx, "")).Error().To(HaveOccurred())
		Expect(api.ProjectIPs(ctx, "")).Error().To(HaveOccurred())
		Expect(sim.Calls()).To(BeEmpty())
	})
})
