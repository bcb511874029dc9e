package faults_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

// landscape is what all lives share.
type landscape struct {
	source, destination *seed
	example             *manifests.Manifests
	// lives counts those that have begun, to give each a namespace of its own.
	lives atomic.Int64
}

// life is one shoot from its creation to its deletion, with a namespace and a metal-api of its own.
type life struct {
	*landscape
	*manifests.Manifests
	namespace string
	metal     *datacenter
	home      *home
	tap       tap
	reads     *readCache
	// state is what gardenlet carries to the destination.
	state *gardencorev1beta1.ShootState

	turnMutex sync.Mutex
	// writes counts those of gardenlet and the stand-ins.
	writes  atomic.Int64
	serials map[string]int

	baseline baseline
	// stored holds every firewall that has been in the stored state.
	stored   sets.Set[string]
	problems struct {
		sync.Mutex
		errs []error
	}
}

// home is the shoot's namespace in one seed, with all that works on it.
type home struct {
	seed *seed
	// client is confined to the namespace, and not tapped.
	client    client.Client
	provider  provider
	machines  *machineManager
	resources *resourceManager
	standIns  []standIn
}

// outcome is what one step came to.
type outcome struct {
	calls []call
	// struck holds the faults whose calls were made, in their order.
	struck []fault
	// objects describes the namespace afterwards.
	objects []string
	err     error
}

// live runs a life, and ends it at the first step that goes wrong. The clean run has neither faults nor a reference.
func (s *landscape) live(ctx context.Context, faults plan, reference map[stepName]outcome) (map[stepName]outcome, error) {
	l := &life{landscape: s, Manifests: s.example.DeepCopy(), namespace: fmt.Sprintf("shoot--dev--life%03d", s.lives.Add(1)), serials: map[string]int{}, stored: sets.New[string]()}
	l.Shoot.UID, l.Shoot.Status.TechnicalID = uuid.NewUUID(), l.namespace

	var err error
	if l.metal, err = startDatacenter(l.Manifests); err != nil {
		return nil, err
	}
	defer l.metal.Close()
	endpoint, stop, err := l.startMetalProxy()
	if err != nil {
		return nil, err
	}
	defer stop()
	if err := l.Redirect(endpoint); err != nil {
		return nil, err
	}
	l.baseline = l.metal.baseline()

	ctx, outcomes := context.WithValue(ctx, lifeKey{}, l), map[stepName]outcome{}
	for _, step := range lifecycle() {
		result := l.run(ctx, step, faults[step.name])
		if result.err == nil && reference != nil {
			result.err = differences("the seed's objects differ from the clean run's", reference[step.name].objects, result.objects)
		}
		if outcomes[step.name] = result; result.err != nil {
			break
		}
	}
	return outcomes, nil
}

func (l *life) run(ctx context.Context, s step, faults []fault) (result outcome) {
	perform := func(task func(*life, context.Context) error) error { return task(l, ctx) }
	if result.err = each(s.before, perform); result.err != nil {
		return result
	}
	l.metal.ResetCalls()
	workers := l.metal.workerAllocations()
	l.tap.arm(faults)

	l.report(l.retry(ctx, s))
	l.settle(ctx)
	if result.calls, result.struck = l.tap.result(); len(result.struck) == 0 && len(faults) > 0 {
		l.report(errors.New("the call was not made, so the fault never struck"))
	}
	l.checkMetal(s, workers)
	l.checkStoredState(ctx)
	l.report(each(s.after, perform))

	objects, err := l.describeSeed(ctx)
	l.report(err)
	result.objects, result.err = objects, errors.Join(l.problems.errs...)
	return result
}

// retry grants one more attempt for each fault that has struck, and none without a fault.
func (l *life) retry(ctx context.Context, s step) error {
	var errs []error
	for attempt := 1; ; attempt++ {
		err := s.work(l, ctx)
		if err == nil && l.tap.pass(call{target: toGardener, request: "record the success"}) == "" {
			return nil
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("attempt %d: %w", attempt, err))
		}
		if _, struck := l.tap.result(); attempt > len(struck) {
			return errors.Join(errs...)
		}
		if !isRetried(err) {
			return fmt.Errorf("the error has a code for which Gardener gives up: %w", err)
		}
		l.pause(ctx)
	}
}

// report notes a problem once, from any goroutine.
func (l *life) report(err error) {
	l.problems.Lock()
	defer l.problems.Unlock()
	if err != nil && len(where(l.problems.errs, func(known error) bool { return known.Error() == err.Error() })) == 0 {
		l.problems.errs = append(l.problems.errs, err)
	}
}

// moveInto starts the shoot's controllers in a seed.
func (l *life) moveInto(s *seed) error {
	l.reads = &readCache{replies: map[string]map[string]cachedReply{}}
	direct, _, err := s.connect(l.passUntapped)
	if err != nil {
		return err
	}
	h := &home{seed: s, client: client.NewNamespacedClient(direct, l.namespace)}
	if h.provider, err = l.newProvider(s); err != nil {
		return err
	}
	h.machines = &machineManager{client: h.client, driver: h.provider.driver, newName: l.newName, running: map[string]bool{}, failed: map[string]error{}}
	h.resources = &resourceManager{client: h.client}
	h.standIns = []standIn{h.resources, &firewallManager{client: h.client, metal: l.metal, userData: s.name, newName: l.newName}, h.machines}
	l.home = h
	return nil
}

// newName never repeats, like the random names of the real controllers, and yet is the same in every life.
func (l *life) newName(prefix string) string {
	l.serials[prefix]++
	return fmt.Sprintf("%s-%d", prefix, l.serials[prefix])
}

var (
	uuidPattern     = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	checksumPattern = regexp.MustCompile(`-[0-9a-f]{8}(-[0-9a-f]{5})?\b`)
	loopbackPattern = regexp.MustCompile(`127\.0\.0\.1:\d+`)
	addressPattern  = regexp.MustCompile(`\b\d+\.\d+\.\d+\.\d+\b`)
)

// anonymous removes from a text what differs between lives.
func (l *life) anonymous(text string) string {
	text = loopbackPattern.ReplaceAllString(strings.ReplaceAll(text, l.namespace, "{namespace}"), "{endpoint}")
	text = checksumPattern.ReplaceAllString(uuidPattern.ReplaceAllString(text, "{id}"), "")
	return addressPattern.ReplaceAllStringFunc(text, func(address string) string {
		for name, known := range l.metal.addresses {
			if known == address {
				return "{" + name + "}"
			}
		}
		return address
	})
}

// exampleShoot is the example with one machine per pool.
func exampleShoot() (*manifests.Manifests, error) {
	m, err := manifests.Load(fixture.Examples())
	if err != nil {
		return nil, err
	}
	m.Shoot.Spec.Provider.Workers[0].Minimum = 1
	return m, m.Complete()
}
