package e2e_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// The counters of a faultInjector: the calls that a fault has really met, and the processes that were really killed.
const (
	refusedCalls  = "calls refused in outages"
	htmlReplies   = "HTML 502s"
	hungCalls     = "hung calls"
	lostReplies   = "lost replies"
	providerKills = "kills of the provider"
	driverKills   = "kills of the machine driver"
)

// faultInjector disturbs a landscape at random. Its random seed decides the faults, their order and their lengths,
// but not which call each of them meets.
type faultInjector struct {
	randomSeed uint64
	// streams gives each operation its own sequences, however long the earlier ones took.
	streams   uint64
	metal     *metalsim.Simulator
	sandboxes []*sandbox.Sandbox

	mutex  sync.Mutex
	counts map[string]int
}

// fault causes one fault, and returns when that is over.
type fault func(context.Context, *rand.Rand)

// start causes faults until the returned function is called.
func (f *faultInjector) start() (stop func()) {
	var running steps.Cleanup
	killProvider := f.killing(providerKills, client.MatchingLabels{"app.kubernetes.io/name": "gardener-extension-provider-metal"})
	killDriver := f.killing(driverKills, client.MatchingLabels{"role": "machine-controller-manager"})
	// Changes are few, so the first of each kind always loses its reply.
	for _, operation := range []metalsim.Operation{
		metalsim.AllocateNetwork, metalsim.AllocateMachine, metalsim.AllocateFirewall, metalsim.UpdateIP, metalsim.FreeMachine, metalsim.FreeIP, metalsim.FreeNetwork,
	} {
		running.Add(f.metal.Inject(metalsim.Fault{Operation: operation, Times: 1, Effect: metalsim.LoseReply(), OnStrike: func() {
			f.count(lostReplies)
			// These callers also die at the worst moment. So even a run that is too short for a random kill has both.
			if kill := (map[metalsim.Operation]fault{metalsim.AllocateNetwork: killProvider, metalsim.AllocateMachine: killDriver})[operation]; kill != nil {
				kill(context.Background(), nil)
			}
		}}))
	}
	running.Add(f.repeat(10*time.Second,
		f.faultWindow(refusedCalls, metalsim.Fault{Effect: metalsim.Error(http.StatusUnprocessableEntity, "the database is down")}),
		f.faultWindow(htmlReplies, metalsim.Fault{Effect: metalsim.RawReply(http.StatusBadGateway, "text/html", "<h1>Bad Gateway</h1>")}),
		f.faultWindow(hungCalls, metalsim.Fault{Times: 1, Effect: metalsim.Hang()}),
	))
	running.Add(f.repeat(time.Minute, killProvider, killDriver))
	return running.Run
}

// repeat causes the faults in a random order. Each occurs once before any is repeated, so that a short run has them all.
func (f *faultInjector) repeat(longestPause time.Duration, faults ...fault) (stop func()) {
	f.streams++
	random := rand.New(rand.NewPCG(f.randomSeed, f.streams))
	return steps.Background(func(ctx context.Context) {
		for {
			for _, i := range random.Perm(len(faults)) {
				if !pause(ctx, random, longestPause) {
					return
				}
				faults[i](ctx, random)
			}
		}
	})
}

// faultWindow injects a fault into metal-api for some seconds, counted from the first call that meets it.
func (f *faultInjector) faultWindow(counter string, injected metalsim.Fault) fault {
	return func(ctx context.Context, random *rand.Rand) {
		waiting, begin := context.WithCancel(ctx)
		injected.OnStrike = func() {
			f.count(counter)
			begin()
		}
		defer f.metal.Inject(injected)()
		<-waiting.Done()
		pause(ctx, random, 6*time.Second)
	}
}

func (f *faultInjector) killing(counter string, labels client.MatchingLabels) fault {
	return func(ctx context.Context, _ *rand.Rand) {
		for _, seed := range f.sandboxes {
			pods := &corev1.PodList{}
			_ = seed.Seed.List(ctx, pods, labels) // It fails only when the operation ends.
			for _, pod := range pods.Items {
				if seed.Kill(client.ObjectKeyFromObject(&pod)) == nil {
					f.count(counter)
				}
			}
		}
	}
}

func (f *faultInjector) count(counter string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.counts[counter]++
}

// pause waits for at least a second, and reports whether the context has lasted.
func pause(ctx context.Context, random *rand.Rand, longest time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Second + time.Duration(random.Int64N(int64(longest-time.Second)))):
		return true
	}
}
