package integration_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// havoc disturbs a landscape at random. Its seed decides the faults, their order and their lengths, but not which
// call each of them meets.
type havoc struct {
	seed uint64
	// rounds gives each operation its own sequence, however long the earlier ones took.
	rounds uint64
	metal  *metalsim.Simulator
	seeds  []*sandbox.Sandbox
	// counts holds how often each fault was caused.
	counts map[string]int
}

// mischief is one kind of fault. It reports whether it found a target, and returns when it is over.
type mischief struct {
	name  string
	cause func(context.Context, *rand.Rand) bool
}

func (h *havoc) repertoire() []mischief {
	allocations := []metalsim.Operation{metalsim.AllocateNetwork, metalsim.AllocateMachine, metalsim.AllocateFirewall, metalsim.UpdateIP,
		metalsim.FreeMachine, metalsim.FreeIP, metalsim.FreeNetwork}
	var lostReplies []metalsim.Fault
	for _, operation := range allocations {
		lostReplies = append(lostReplies, metalsim.Fault{Operation: operation, Times: 1, Effect: metalsim.LoseReply()})
	}
	return []mischief{
		{"metal-api outages", h.lasting(metalsim.Fault{Effect: metalsim.Error(http.StatusUnprocessableEntity, "the database is down")})},
		{"spells of HTML 502s", h.lasting(metalsim.Fault{Effect: metalsim.RawReply(http.StatusBadGateway, "text/html", "<h1>Bad Gateway</h1>")})},
		{"hangs", h.lasting(metalsim.Fault{Times: 1, Effect: metalsim.Hang()})},
		{"spells of lost replies", h.lasting(lostReplies...)},
		{"kills of the provider", h.killing(client.MatchingLabels{"app.kubernetes.io/name": "gardener-extension-provider-metal"})},
		{"kills of the machine driver", h.killing(client.MatchingLabels{"role": "machine-controller-manager"})},
	}
}

// start causes one fault after the other until the returned function is called. It goes through all kinds before it
// repeats one, so that a short run has each.
func (h *havoc) start() (stop func()) {
	h.rounds++
	random, repertoire := rand.New(rand.NewPCG(h.seed, h.rounds)), h.repertoire()
	return steps.Background(func(ctx context.Context) {
		for {
			for _, i := range random.Perm(len(repertoire)) {
				if !pause(ctx, random, 8*time.Second) {
					return
				}
				if repertoire[i].cause(ctx, random) {
					h.counts[repertoire[i].name]++
				}
			}
		}
	})
}

func (h *havoc) lasting(faults ...metalsim.Fault) func(context.Context, *rand.Rand) bool {
	return func(ctx context.Context, random *rand.Rand) bool {
		for _, fault := range faults {
			defer h.metal.Inject(fault)()
		}
		pause(ctx, random, 10*time.Second)
		return true
	}
}

func (h *havoc) killing(labels client.MatchingLabels) func(context.Context, *rand.Rand) bool {
	return func(ctx context.Context, _ *rand.Rand) (killed bool) {
		for _, seed := range h.seeds {
			pods := &corev1.PodList{}
			_ = seed.Seed.List(ctx, pods, labels) // It fails only when the operation ends.
			for _, pod := range pods.Items {
				killed = seed.Kill(client.ObjectKeyFromObject(&pod)) == nil || killed
			}
		}
		return killed
	}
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
