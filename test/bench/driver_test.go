package bench_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/bench/driver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = It("An idle machine driver makes no calls beyond one round of machine-controller-manager's work", func(ctx SpecContext) {
	const nodes = 5
	results, err := driver.Run(ctx, driver.Options{
		Sizes: []driver.Size{{Nodes: nodes, Volumes: 20}}, Idle: 3 * time.Second, HeartbeatPeriod: time.Second, Dir: GinkgoT().TempDir(), Progress: GinkgoWriter,
	})
	Expect(err).NotTo(HaveOccurred())
	GinkgoWriter.Print(results)

	// Each of the driver's loops makes its first pass at the start. The two phases are summed up, because a busy machine can
	// delay a call of the start.
	start, idle := results[0].Start, results[0].Idle
	expectAtMost := func(atStart, whenIdle, limits driver.Calls) {
		GinkgoHelper()
		for _, calls := range []driver.Calls{atStart, whenIdle} {
			for call := range calls.Work() {
				Expect(atStart[call]+whenIdle[call]).To(BeNumerically("<=", limits[call]), call)
			}
		}
	}
	Expect(idle.Heartbeats).To(BeNumerically(">=", 3*nodes))
	expectAtMost(start.Metal, idle.Metal, driver.Calls{string(metalsim.FindMachines): 1})
	// The event is that of the leader election.
	expectAtMost(start.Seed, idle.Seed, driver.Calls{"create events": 1, "list machineclasses": 1, "get secrets": 1, "list machinedeployments": 2, "list machines": 1})
	// machine-controller-manager reconciles each Machine for itself and for its class, and reads the Node each time.
	expectAtMost(start.Shoot, idle.Shoot, driver.Calls{"get nodes": 2 * nodes})
}, NodeTimeout(30*time.Minute))
