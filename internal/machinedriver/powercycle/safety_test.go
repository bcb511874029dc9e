package powercycle_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver/powercycle"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// reallocate frees the server of node a, and allocates it again under the same name.
func reallocate(tag string) {
	GinkgoHelper()
	Expect(sim.Client().Machine().FreeMachine(machine.NewFreeMachineParams().WithID(servers["a"]), nil)).Error().NotTo(HaveOccurred())
	Expect(sim.Client().Machine().AllocateMachine(machine.NewAllocateMachineParams().WithBody(&models.V1MachineAllocateRequest{
		UUID: servers["a"], Name: "a", Tags: []string{tag},
		Projectid: new(fixture.Project), Partitionid: new(fixture.Partition), Sizeid: new(fixture.Size), Imageid: new(fixture.Image),
		Networks: []*models.V1MachineAllocationNetwork{{Networkid: new(fixture.NodeNetwork)}},
	}), nil)).Error().NotTo(HaveOccurred())
}

func passToNeighbour() {
	reallocate("cluster.metal-stack.io/id=neighbour")
	sim.FinishJobs()
}

// beforePatch returns a client that calls the function before each patch. Its error fails the patch.
func beforePatch(c client.Client, before func() error) client.Client {
	return interceptor.NewClient(c.(client.WithWatch), interceptor.Funcs{
		Patch: func(ctx context.Context, next client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			if err := before(); err != nil {
				return err
			}
			return next.Patch(ctx, object, patch, options...)
		},
	})
}

func countOfA(ctx context.Context) int {
	return powercycle.RecordOf(getMachine(ctx, "a")).Count
}

var _ = Describe("A power cycle", func() {
	BeforeEach(func(ctx SpecContext) { startShoot(ctx, "a", "b", "c", "d") })

	It("revives a hung server without a wipe, although its boot order was left at the network", func(ctx SpecContext) {
		Expect(sim.Client().Machine().MachinePxe(machine.NewMachinePxeParams().WithID(servers["a"]).WithBody(struct{}{}), nil)).Error().NotTo(HaveOccurred())
		Expect(sim.HangMachine(servers["a"])).To(Succeed())
		goDown(ctx, "a")
		syncAfter(ctx, after)
		sim.FinishJobs()

		server, owned, err := api.Worker(ctx, owner, servers["a"], "a")
		Expect(err).NotTo(HaveOccurred())
		Expect(owned).To(BeTrue())
		Expect(server.Health.IsSilent()).To(BeFalse())
		Expect(sim.Wipes(servers["a"])).To(BeZero())
	})

	It("wipes nothing if the BMC has not carried out the first two boot orders", func(ctx SpecContext) {
		sim.Inject(metalsim.Fault{Operation: metalsim.FindMachine, Effect: metalsim.Before(func() {
			if sim.Count(metalsim.MachineDisk) <= 2 {
				_, _ = sim.Client().Machine().MachinePxe(machine.NewMachinePxeParams().WithID(servers["a"]).WithBody(struct{}{}), nil) // Counted below.
			}
		})})
		ask(ctx, "a")
		syncAfter(ctx, 0)
		Expect(cycled()).To(Equal([]string{"a"}))
		Expect(sim.Wipes(servers["a"])).To(BeZero())
		Expect(sim.Count(metalsim.MachinePXE)).To(Equal(3))
	})

	It("sends no further boot order to a server that has passed to another owner", func(ctx SpecContext) {
		pass := sync.OnceFunc(passToNeighbour)
		sim.Inject(metalsim.Fault{Operation: metalsim.FindMachine, Effect: metalsim.Before(func() {
			if sim.Count(metalsim.MachineDisk) > 0 {
				pass()
			}
		})})
		ask(ctx, "a")
		syncAfter(ctx, 0)
		Expect(sim.Count(metalsim.MachineDisk)).To(Equal(1))
		Expect(cycled()).To(BeEmpty())
	})

	It("uses no attempt if its pass runs out of time after counting it", func(ctx SpecContext) {
		goDown(ctx, "a")
		pass, end := context.WithCancel(ctx)
		defer end()
		cycler.Seed.Live = interceptor.NewClient(seed.(client.WithWatch), interceptor.Funcs{
			Patch: func(ctx context.Context, next client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
				defer end()
				if err := ctx.Err(); err != nil {
					return err
				}
				return next.Patch(ctx, object, patch, options...)
			},
		})
		Expect(cycler.Sync(pass, now.Add(after))).To(MatchError(context.Canceled))
		Expect(cycled()).To(BeEmpty())
		Expect(countOfA(ctx)).To(BeZero())
	})

	It("finds the server through the Machine, whatever the Node says", func(ctx SpecContext) {
		withNode(func(n *corev1.Node) { n.Spec.ProviderID = "metal://" + fixture.Partition + "/" + servers["b"] })(ctx)
		ask(ctx, "a")
		syncAfter(ctx, 0)
		Expect(cycled()).To(Equal([]string{"a"}))
	})

	DescribeTable("is refused", func(ctx SpecContext, arrange func(context.Context), reason string) {
		arrange(ctx)
		goDown(ctx, "a", "b")
		syncAfter(ctx, after)
		By("and keeps no other node waiting")
		Expect(cycled()).To(Equal([]string{"b"}))
		ask(ctx, "a")
		Expect(cycler.Sync(ctx, now.Add(15*time.Minute))).To(Succeed())

		Expect(sim.Calls()).NotTo(ContainElement(And(HaveField("ID", servers["a"]), HaveField("Operation", BeElementOf(metalsim.MachineDisk, metalsim.MachineCycle)))))
		Expect(countOfA(ctx)).To(BeZero())
		Expect(getNode(ctx, "a").Annotations).To(ConsistOf(And(HavePrefix("Refused at "), ContainSubstring(reason))))
		Expect(drain(ownEvents)).To(ContainElement(And(HavePrefix("Warning PowerCycleRefused"), ContainSubstring(reason))))
	},
		Entry("for a server that has passed to another owner", func(context.Context) { passToNeighbour() }, "no longer belongs"),
		Entry("for a server that is being installed", func(context.Context) {
			reallocate(owner.Tag())
			Expect(sim.SetSilent(servers["a"], true)).To(Succeed())
		}, "being installed"),
		Entry("before a reinstallation", func(context.Context) { Expect(sim.BeginReinstall(servers["a"])).To(Succeed()) }, "being installed"),
		Entry("for a server that was switched off", func(context.Context) {
			Expect(sim.Client().Machine().MachineOff(machine.NewMachineOffParams().WithID(servers["a"]).WithBody(struct{}{}), nil)).Error().NotTo(HaveOccurred())
		}, "switched off"),
		Entry("for a server that was heard once more after it was switched off", func(context.Context) {
			Expect(sim.Client().Machine().MachineOff(machine.NewMachineOffParams().WithID(servers["a"]).WithBody(struct{}{}), nil)).Error().NotTo(HaveOccurred())
			Expect(sim.PhoneHomeLate(servers["a"])).To(Succeed())
		}, "switched off"),
		Entry("for a locked server", func(context.Context) { Expect(sim.LockMachine(servers["a"])).To(Succeed()) }, "locked"),
		Entry("for a Machine in deletion", func(ctx context.Context) { Expect(seed.Delete(ctx, getMachine(ctx, "a"))).To(Succeed()) }, "drained and deleted"),
	)

	It("is refused for a Node without a Machine", func(ctx SpecContext) {
		Expect(inShoot.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "own"}, Spec: corev1.NodeSpec{ProviderID: "metal:///p/" + servers["a"]}})).To(Succeed())
		ask(ctx, "own")
		syncAfter(ctx, 0)
		Expect(sim.Calls()).To(BeEmpty())
		Expect(statusOf(ctx, "own")).To(HaveSuffix("it has no Machine"))
	})

	DescribeTable("is not sent if, while it is being counted,", func(ctx SpecContext, meanwhile func(context.Context) error) {
		ask(ctx, "a")
		cycler.Seed.Live = beforePatch(seed, sync.OnceValue(func() error { return meanwhile(ctx) }))
		_ = cycler.Sync(ctx, now) // A refusal is no error.
		Expect(sim.Count(metalsim.MachineDisk)).To(Equal(3))
		Expect(cycled()).To(BeEmpty())
		Expect(countOfA(ctx)).To(BeZero())
	},
		Entry("the seed fails", func(context.Context) error { return errors.New("no answer") }),
		Entry("the Machine is deleted", func(ctx context.Context) error { return seed.Delete(ctx, getMachine(ctx, "a")) }),
		Entry("the server passes to another owner", func(context.Context) error { passToNeighbour(); return nil }),
		Entry("the request is withdrawn", func(ctx context.Context) error {
			withNode(func(n *corev1.Node) { delete(n.Annotations, metalv1alpha1.AnnotationPowerCycle) })(ctx)
			return nil
		}),
	)

	It("gives the BMC time for the boot order, and spares a node that is back by then", func(ctx SpecContext) {
		goDown(ctx, "a")
		cycler.BootOrderWait = time.Hour
		impatient, cancel := context.WithCancel(ctx)
		defer cancel()
		sim.Inject(metalsim.Fault{Operation: metalsim.MachineDisk, Times: 1, OnStrike: func() { time.AfterFunc(100*time.Millisecond, cancel) }})
		Expect(cycler.Sync(impatient, now.Add(after))).To(MatchError(context.Canceled))

		restartDriver()
		sim.Inject(metalsim.Fault{Operation: metalsim.MachineDisk, Effect: metalsim.Before(func() { comeBack(ctx, "a") })})
		syncAfter(ctx, after)
		Expect(sim.Count(metalsim.MachineDisk)).To(Equal(1 + 3))
		Expect(cycled()).To(BeEmpty())
	})

	It("is not sent for two nodes by two drivers", func(ctx SpecContext) {
		goDown(ctx, "a")
		now = now.Add(after)
		first := cycler
		restartDriver()
		first.Seed.Live = beforePatch(seed, sync.OnceValue(func() error {
			ask(ctx, "b")
			return cycler.Sync(ctx, now)
		}))
		Expect(first.Sync(ctx, now)).To(MatchError(ContainSubstring("another driver")))
		Expect(cycled()).To(Equal([]string{"b"}))
		Expect(countOfA(ctx)).To(BeZero())
	})

	It("is refused for a ready node that its health timeout could replace", func(ctx SpecContext) {
		edit(ctx, seed, getMachine(ctx, "a"), func(m *machinev1alpha1.Machine) {
			m.Spec.MachineConfiguration = &machinev1alpha1.MachineConfiguration{MachineHealthTimeout: &metav1.Duration{Duration: 10 * time.Minute}}
		})
		ask(ctx, "a")
		syncAfter(ctx, 0)
		Expect(sim.Calls()).To(BeEmpty())
		Expect(statusOf(ctx, "a")).To(MatchRegexp("^Refused .*machineHealthTimeout"))
	})

	It("is sent once by two drivers", func(ctx SpecContext) {
		goDown(ctx, "a")
		now = now.Add(after)
		first := cycler
		restartDriver()
		first.Seed.Live = beforePatch(seed, func() error { return cycler.Sync(ctx, now) })
		Expect(first.Sync(ctx, now)).NotTo(Succeed())
		Expect(cycled()).To(Equal([]string{"a"}))
	})

	It("counts if its reply is lost", func(ctx SpecContext) {
		sim.Inject(metalsim.Fault{Operation: metalsim.MachineCycle, Effect: metalsim.LoseReply()})
		goDown(ctx, "a")
		for attempts := 1; attempts <= 2; attempts++ {
			now = now.Add(time.Hour)
			Expect(cycler.Sync(ctx, now)).NotTo(Succeed())
			Expect(statusOf(ctx, "a")).To(HavePrefix("Unconfirmed at "))
			syncAfter(ctx, time.Minute)
			Expect(cycled()).To(HaveLen(attempts))
		}
		syncAfter(ctx, time.Hour)
		Expect(cycled()).To(HaveLen(2))
	})

	DescribeTable("waits, and uses no attempt, while metal-api fails", func(ctx SpecContext, operation metalsim.Operation) {
		end := sim.Inject(metalsim.Fault{Operation: operation, Effect: metalsim.Error(http.StatusInternalServerError, "broken")})
		ask(ctx, "a")
		Expect(cycler.Sync(ctx, now)).NotTo(Succeed())
		Expect(statusOf(ctx, "a")).To(Equal("Waiting: metal-api is unavailable"))
		end()
		syncAfter(ctx, 59*time.Second)
		Expect(cycled()).To(BeEmpty())
		syncAfter(ctx, time.Second)
		Expect(cycled()).To(Equal([]string{"a"}))
		Expect(countOfA(ctx)).To(Equal(1))
	}, Entry("to read the server", metalsim.FindMachine), Entry("to set the boot order", metalsim.MachineDisk))

	It("waits while the Cluster cannot be read", func(ctx SpecContext) {
		ask(ctx, "a")
		cycler.Seed.Live = inmemory.Unreachable()
		Expect(cycler.Sync(ctx, now)).NotTo(Succeed())
		Expect(sim.Calls()).To(BeEmpty())
		Expect(statusOf(ctx, "a")).To(ContainSubstring("cannot be read"))
	})
})
