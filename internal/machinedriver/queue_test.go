package machinedriver_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// signallingClient reports the read of the class's secret, which is the driver's last step before it queues.
type signallingClient struct {
	client.Client
	opened chan struct{}
}

func (c signallingClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if key.Name == "default" {
		defer func() { c.opened <- struct{}{} }()
	}
	return c.Client.Get(ctx, key, object, options...)
}

var _ = Describe("Several Machines that want servers", func() {
	const patience = time.Minute
	var opened chan struct{}

	restart := func(options machinedriver.Options) {
		options.CreationTimeout, opened = creationTimeout, make(chan struct{}, 100)
		subject = machinedriver.New(metal.NewConnector(time.Hour), &events.FakeRecorder{}, signallingClient{cluster, opened}, cluster, options)
	}
	newMachine := func(ctx context.Context, name string, age time.Duration) *machinev1alpha1.Machine {
		GinkgoHelper()
		machine := &machinev1alpha1.Machine{ObjectMeta: named(name)}
		machine.CreationTimestamp, machine.Finalizers = metav1.NewTime(time.Now().Add(-age)), []string{"example.com/kept"}
		Expect(cluster.Create(ctx, machine)).To(Succeed())
		return machine
	}
	// ask returns when the driver has begun.
	ask := func(ctx context.Context, machine *machinev1alpha1.Machine) <-chan error {
		result, asked, request := make(chan error, 1), subject, &driver.CreateMachineRequest{Machine: machine, MachineClass: class(), Secret: secret}
		go func() {
			_, err := asked.CreateMachine(ctx, request)
			result <- err
		}()
		<-opened
		return result
	}
	// stall keeps the turn with a first Machine until the returned function is called.
	stall := func(ctx context.Context) (resume func()) {
		arrived, released := make(chan struct{}), make(chan struct{})
		sim.Inject(metalsim.Fault{Operation: metalsim.AllocateMachine, Times: 1, Effect: metalsim.Before(func() {
			close(arrived)
			<-released
		})})
		first := ask(ctx, newMachine(ctx, "first", 0))
		<-arrived
		resume = sync.OnceFunc(func() {
			close(released)
			Eventually(first, patience).Should(Receive())
		})
		DeferCleanup(resume)
		return resume
	}
	// queueUp leaves the driver the time to find the turn taken, of which nothing can be seen from outside.
	queueUp := func(ctx context.Context, machine *machinev1alpha1.Machine) <-chan error {
		GinkgoHelper()
		result := ask(ctx, machine)
		Consistently(result, 500*time.Millisecond).ShouldNot(Receive())
		return result
	}
	beExtended := HaveField("Annotations", HaveKey(machineclass.AnnotationServerWait))
	stored := func(ctx context.Context, name string) *machinev1alpha1.Machine {
		return kube.Read[machinev1alpha1.Machine](ctx, cluster, namespace, name)
	}
	BeforeEach(func(ctx SpecContext) {
		setUp(ctx)
		restart(machinedriver.Options{TurnLimit: time.Hour})
	})

	It("are spread evenly over the racks", func(ctx SpecContext) {
		Expect(sim.AddMachines(fixture.Partition, fixture.Size, 30)).To(Succeed())
		// The first two leave one rack the emptiest, which all parallel requests would choose.
		Expect(<-ask(ctx, newMachine(ctx, "a", 0))).To(Succeed())
		Expect(<-ask(ctx, newMachine(ctx, "b", 0))).To(Succeed())
		sim.SetAllocationTime(50 * time.Millisecond)
		var results []<-chan error
		for i := range 7 {
			results = append(results, ask(ctx, newMachine(ctx, fmt.Sprint("node-", i), 0)))
		}
		for _, result := range results {
			Expect(<-result).To(Succeed())
		}

		byRack := map[string]int{}
		for _, server := range sim.Machines() {
			byRack[server.Rackid]++
		}
		Expect(byRack).To(ConsistOf(3, 3, 3))
	})

	It("do not wait for an allocation of another size", func(ctx SpecContext) {
		stall(ctx)
		spec.Size = "other"
		sim.AddSize(metalsim.Size{ID: spec.Size})
		Expect(sim.AddMachines(fixture.Partition, spec.Size, 1)).To(Succeed())
		Eventually(ask(ctx, newMachine(ctx, "second", 0)), patience).Should(Receive(Succeed()))
	})

	It("go on while one allocation hangs", func(ctx SpecContext) {
		restart(machinedriver.Options{TurnLimit: 500 * time.Millisecond})
		stall(ctx)
		Eventually(ask(ctx, newMachine(ctx, "second", 0)), patience).Should(Receive(Succeed()))
		Expect(sim.Machines()).To(ConsistOf(HaveField("Allocation.Name", HaveValue(Equal("second")))))
	})

	It("leave a queue that takes too long, and are tried again without timing out", func(ctx SpecContext) {
		restart(machinedriver.Options{TurnLimit: 20 * time.Millisecond})
		sim.Inject(metalsim.Fault{Operation: metalsim.FindMachines, Effect: metalsim.Hang()})
		var machines []*machinev1alpha1.Machine
		for i := range 60 {
			machines = append(machines, newMachine(ctx, fmt.Sprint("node-", i), time.Hour))
		}
		var results []<-chan error
		for _, machine := range machines {
			results = append(results, ask(ctx, machine))
		}
		var name string
		Eventually(func() error {
			for i, result := range results {
				if len(result) > 0 {
					name = machines[i].Name
					return <-result
				}
			}
			return nil
		}, patience).Should(And(HaveOccurred(), haveCode(codes.Unavailable), MatchError(ContainSubstring("waiting for other allocations"))))
		Expect(stored(ctx, name)).To(beExtended)
	})

	It("get their time to join when their turn comes, although they were edited meanwhile", func(ctx SpecContext) {
		resume := stall(ctx)
		result := queueUp(ctx, newMachine(ctx, "second", time.Hour))
		edited := stored(ctx, "second")
		edited.Labels = map[string]string{"edited": "true"}
		Expect(cluster.Update(ctx, edited)).To(Succeed())
		resume()
		Expect(<-result).To(Succeed())
		Expect(stored(ctx, "second")).To(beExtended)
	})

	It("get none if they are deleted while they wait", func(ctx SpecContext) {
		resume := stall(ctx)
		result := queueUp(ctx, newMachine(ctx, "second", 0))
		Expect(cluster.Delete(ctx, stored(ctx, "second"))).To(Succeed())
		resume()
		Expect(<-result).To(haveCode(codes.Aborted))
		Expect(sim.Machines()).To(HaveLen(1))
	})

	It("get no second one if a late allocation arrives while they wait", func(ctx SpecContext) {
		resume := stall(ctx)
		result := queueUp(ctx, newMachine(ctx, "second", 0))
		allocate("", "second", ourTag)
		resume()
		Expect(<-result).To(Succeed())
		Expect(sim.Machines()).To(HaveLen(2))
	})

	DescribeTable("share a refusal", func(ctx SpecContext, message string, lifetime time.Duration, isShared bool) {
		restart(machinedriver.Options{RefusalLifetime: lifetime})
		sim.Inject(metalsim.Fault{Operation: metalsim.AllocateMachine, Times: 1, Effect: metalsim.Error(http.StatusUnprocessableEntity, message)})
		Expect(<-ask(ctx, newMachine(ctx, "first", 0))).NotTo(Succeed())
		sim.ResetCalls()

		err := <-ask(ctx, newMachine(ctx, "second", time.Hour))
		if isShared {
			Expect(err).To(And(haveCode(codes.ResourceExhausted), MatchError(ContainSubstring(message))))
			Expect(sim.Calls()).To(BeEmpty())
		} else {
			Expect(err).NotTo(HaveOccurred())
		}
		Expect(stored(ctx, "second")).To(beExtended)
	},
		Entry("for lack of servers, and do not time out", "no machine available", time.Hour, true),
		Entry("only for a while", "no machine available", time.Nanosecond, false),
		Entry("of no other kind", "could not find a matching filesystemLayout", time.Hour, false),
	)
})
