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

// What havoc counts: the calls that a fault has really met, and the processes that were really killed.
const (
	refusedCalls  = "calls refused in outages"
	htmlReplies   = "HTML 502s"
	hungCalls     = "hung calls"
	lostReplies   = "lost replies"
	providerKills = "kills of the provider"
	driverKills   = "kills of the machine driver"
)

// havoc disturbs a landscape at random. Its seed decides the faults, their order and their lengths, but not which
// call each of them meets.
type havoc struct {
	seed uint64
	// streams gives each operation its own sequences, however long the earlier ones took.
	streams uint64
	metal   *metalsim.Simulator
	seeds   []*sandbox.Sandbox

	mutex  sync.Mutex
	counts map[string]int
}

// mischief causes one fault, and returns when that is over.
type mischief func(context.Context, *rand.Rand)

// start causes faults until the returned function is called.
func (h *havoc) start() (stop func()) {
	var running steps.Cleanup
	// Changes are few, so the first of each kind always loses its reply.
	for _, operation := range []metalsim.Operation{
		metalsim.AllocateNetwork, metalsim.AllocateMachine, metalsim.AllocateFirewall, metalsim.UpdateIP, metalsim.FreeMachine, metalsim.FreeIP, metalsim.FreeNetwork,
	} {
		running.Add(h.metal.Inject(metalsim.Fault{Operation: operation, Times: 1, Effect: metalsim.LoseReply(), OnStrike: func() { h.count(lostReplies) }}))
	}
	running.Add(h.repeat(10*time.Second,
		h.spell(refusedCalls, metalsim.Fault{Effect: metalsim.Error(http.StatusUnprocessableEntity, "the database is down")}),
		h.spell(htmlReplies, metalsim.Fault{Effect: metalsim.RawReply(http.StatusBadGateway, "text/html", "<h1>Bad Gateway</h1>")}),
		h.spell(hungCalls, metalsim.Fault{Times: 1, Effect: metalsim.Hang()}),
	))
	running.Add(h.repeat(time.Minute,
		h.killing(providerKills, client.MatchingLabels{"app.kubernetes.io/name": "gardener-extension-provider-metal"}),
		h.killing(driverKills, client.MatchingLabels{"role": "machine-controller-manager"}),
	))
	return running.Run
}

// repeat goes through the whole repertoire before it repeats a part, so that a short run has each.
func (h *havoc) repeat(longestPause time.Duration, repertoire ...mischief) (stop func()) {
	h.streams++
	random := rand.New(rand.NewPCG(h.seed, h.streams))
	return steps.Background(func(ctx context.Context) {
		for {
			for _, i := range random.Perm(len(repertoire)) {
				if !pause(ctx, random, longestPause) {
					return
				}
				repertoire[i](ctx, random)
			}
		}
	})
}

// spell begins with the first call that meets the fault.
func (h *havoc) spell(counter string, fault metalsim.Fault) mischief {
	return func(ctx context.Context, random *rand.Rand) {
		waiting, begin := context.WithCancel(ctx)
		fault.OnStrike = func() {
			h.count(counter)
			begin()
		}
		defer h.metal.Inject(fault)()
		<-waiting.Done()
		pause(ctx, random, 6*time.Second)
	}
}

func (h *havoc) killing(counter string, labels client.MatchingLabels) mischief {
	return func(ctx context.Context, _ *rand.Rand) {
		for _, seed := range h.seeds {
			pods := &corev1.PodList{}
			_ = seed.Seed.List(ctx, pods, labels) // It fails only when the operation ends.
			for _, pod := range pods.Items {
				if seed.Kill(client.ObjectKeyFromObject(&pod)) == nil {
					h.count(counter)
				}
			}
		}
	}
}

func (h *havoc) count(counter string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.counts[counter]++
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
