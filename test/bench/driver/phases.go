package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// The names of the calls that are not counted by verb and resource. machine-controller-manager's library makes the first two
// at fixed intervals.
const (
	LeaderElection = "leader election"
	Probe          = "probe"
	Discovery      = "discovery"
)

// Calls counts requests by verb and resource, or by metal-api's operation.
type Calls map[string]int

// Work leaves out the calls that keep the driver running and its caches filled.
func (c Calls) Work() Calls {
	work := maps.Clone(c)
	maps.DeleteFunc(work, func(call string, _ int) bool {
		return call == LeaderElection || call == Probe || call == Discovery || strings.HasPrefix(call, "watch ")
	})
	return work
}

// Sum counts all calls.
func (c Calls) Sum() (sum int) {
	for _, count := range c {
		sum += count
	}
	return sum
}

// Phase is the driver's cost over some time.
type Phase struct {
	Duration, CPU      time.Duration
	Seed, Shoot, Metal Calls
	MetalBytes         int
	Heartbeats         int
}

func newPhase() Phase { return Phase{Seed: Calls{}, Shoot: Calls{}, Metal: Calls{}} }

func (r *run) countRequests(phase *Phase) error {
	return errors.Join(r.seed.countRequests(phase.Seed), r.shoot.countRequests(phase.Shoot))
}

// endPhase adds the calls that have not been counted yet.
func (r *run) endPhase(phase *Phase) error {
	for _, call := range r.metal.Calls() {
		phase.Metal[string(call.Operation)]++
		phase.MetalBytes += len(call.RequestBody) + call.ResponseBytes
	}
	r.metal.ResetCalls()
	return r.countRequests(phase)
}

// markAll runs a first driver until it has nothing left to write. A driver that does not see the volumes would be cheap.
func (r *run) markAll(ctx context.Context) error {
	r.metal.FinishJobs()
	r.metal.ResetCalls()
	if err := r.startDriver(); err != nil {
		return err
	}
	if err := steps.WaitFor(ctx, "the marks", func(ctx context.Context) error {
		if err := r.driver.Err(); err != nil {
			return steps.Final(err)
		}
		return r.checkMarks(ctx)
	}); err != nil {
		return err
	}
	phase := newPhase()
	err := r.awaitQuiet(ctx, &phase)
	r.driver.Kill()
	return errors.Join(err, r.endPhase(&phase))
}

func (r *run) checkMarks(ctx context.Context) error {
	machines, nodes := &machinev1alpha1.MachineList{}, &corev1.NodeList{}
	if err := errors.Join(r.seed.Cache.List(ctx, machines), r.shoot.Cache.List(ctx, nodes)); err != nil {
		return err
	}
	protected := 0
	for _, machine := range machines.Items {
		protected += len(protection.ProtectedVolumes(&machine))
		if !metav1.HasAnnotation(machine.ObjectMeta, metalv1alpha1.GroupName+"/server-labels") {
			return fmt.Errorf("the Machine %s has no record of its labels", machine.Name)
		}
	}
	if protected != r.result.Volumes {
		return fmt.Errorf("%d of %d volumes protect their nodes", protected, r.result.Volumes)
	}
	for _, node := range nodes.Items {
		if !metav1.HasAnnotation(node.ObjectMeta, protection.AnnotationState) {
			return fmt.Errorf("the Node %s has no mark", node.Name)
		}
	}
	return nil
}

func (r *run) measureStart(ctx context.Context) error {
	phase := &r.result.Start
	*phase, r.result.Peak = newPhase(), 0
	if err := r.startDriver(); err != nil {
		return err
	}
	if err := r.awaitQuiet(ctx, phase); err != nil {
		return err
	}
	used, err := r.usage()
	phase.CPU = used.cpu
	return errors.Join(err, r.endPhase(phase))
}

// awaitQuiet returns once machine-controller-manager has begun its first round, and the driver has then rested for a second.
func (r *run) awaitQuiet(ctx context.Context, phase *Phase) error {
	const quietTime, quietCPU = time.Second, 30 * time.Millisecond
	var (
		since time.Time
		calls int
		cpu   time.Duration
	)
	return steps.WaitFor(ctx, "the machine driver to be quiet", func(context.Context) error {
		used, err := r.usage()
		if err := errors.Join(err, r.countRequests(phase)); err != nil {
			return steps.Final(err)
		}
		hasBegun := phase.Shoot[Probe] > 0 && phase.Shoot["get nodes"] >= r.result.Nodes && r.metal.Count(metalsim.FindMachines) > 0
		if sum := phase.Seed.Work().Sum() + phase.Shoot.Work().Sum() + r.metal.Count(""); sum != calls || used.cpu-cpu > quietCPU || !hasBegun {
			since, calls, cpu = time.Now(), sum, used.cpu
		}
		if time.Since(since) < quietTime {
			return fmt.Errorf("it has called the seed for %v and the shoot for %v", phase.Seed, phase.Shoot)
		}
		return nil
	})
}

// measureIdle spreads the Nodes' heartbeats evenly over their period.
func (r *run) measureIdle(ctx context.Context) error {
	phase := &r.result.Idle
	*phase = newPhase()
	var (
		used    usage
		settled []uint64
	)
	started := time.Now()
	if err := wait.PollUntilContextCancel(ctx, steps.Interval, false, func(ctx context.Context) (done bool, err error) {
		phase.Duration = time.Since(started)
		for ; phase.Heartbeats < int(phase.Duration*time.Duration(r.result.Nodes)/r.HeartbeatPeriod); phase.Heartbeats++ {
			if err := r.heartbeat(ctx, phase.Heartbeats); err != nil {
				return false, err
			}
		}
		if used, err = r.usage(); phase.Duration >= r.Idle*3/4 {
			settled = append(settled, used.memory)
		}
		return phase.Duration >= r.Idle, err
	}); err != nil {
		return err
	}
	phase.CPU = used.cpu - r.result.Start.CPU
	for _, memory := range settled {
		r.result.Settled += memory / uint64(len(settled))
	}
	if err := r.endPhase(phase); err != nil || !r.Profile {
		return err
	}
	return r.saveHeapProfile(ctx)
}
