package faults_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

// environment is what all scenarios share.
type environment struct {
	source, destination *seed
	example             *manifests.Manifests
	// scenarios counts those that have begun, to give each a namespace of its own.
	scenarios atomic.Int64
}

// scenario is one shoot from its creation to its deletion, with a namespace and a metal-api of its own.
type scenario struct {
	*environment
	*fakeseed.Gardenlet
	metal       *datacenter
	current     *seedNamespace
	interceptor interceptor
	reads       *readCache
	names       fakeseed.Names

	// clock is the time that the power cycles see.
	clock time.Time

	baseline baseline
	// stored holds every firewall that has been in the stored state.
	stored   sets.Set[string]
	problems struct {
		sync.Mutex
		errs []error
	}
}

// seedNamespace is the shoot's namespace in one seed, with all that works on it.
type seedNamespace struct {
	seed *seed
	// client is confined to the namespace, and not intercepted.
	client      client.Client
	provider    provider
	controllers *fakeseed.Controllers
}

// outcome is the result of one step.
type outcome struct {
	calls []call
	// injected holds the faults whose calls were made, in their order.
	injected []fault
	// objects describes the namespace afterwards.
	objects []string
	err     error
}

// runScenario runs a scenario, and ends it at the first step that goes wrong. The clean run has neither faults nor a reference.
func (e *environment) runScenario(ctx context.Context, faults plan, reference map[stepName]outcome) (map[stepName]outcome, error) {
	namespace := fmt.Sprintf("shoot--dev--run%03d", e.scenarios.Add(1))
	s := &scenario{environment: e, Gardenlet: fakeseed.NewGardenlet(e.example, namespace), names: fakeseed.Names{}, stored: sets.New[string]()}

	var err error
	if s.metal, err = startDatacenter(s.Manifests); err != nil {
		return nil, err
	}
	defer s.metal.Close()
	endpoint, stop, err := s.startMetalProxy()
	if err != nil {
		return nil, err
	}
	defer stop()
	if err := s.Redirect(endpoint); err != nil {
		return nil, err
	}
	s.baseline = s.metal.baseline()

	ctx, outcomes := fakeseed.WithPause(ctx, s.pause), map[stepName]outcome{}
	for _, step := range lifecycle() {
		result := s.runStep(ctx, step, faults[step.name])
		if result.err == nil && reference != nil {
			result.err = differences("the seed's objects differ from the clean run's", reference[step.name].objects, result.objects)
		}
		if outcomes[step.name] = result; result.err != nil {
			break
		}
	}
	return outcomes, nil
}

func (s *scenario) runStep(ctx context.Context, step step, faults []fault) (result outcome) {
	perform := func(task func(*scenario, context.Context) error) error { return task(s, ctx) }
	if result.err = lists.Each(step.before, perform); result.err != nil {
		return result
	}
	s.metal.ResetCalls()
	workers := s.metal.workerAllocations()
	s.interceptor.arm(faults)

	s.report(s.retry(ctx, step))
	s.settle(ctx)
	if result.calls, result.injected = s.interceptor.result(); len(result.injected) == 0 && len(faults) > 0 {
		s.report(errors.New("the call was not made, so the fault was never injected"))
	}
	s.checkMetal(step, workers)
	s.checkStoredState(ctx)
	s.report(lists.Each(step.after, perform))

	objects, err := s.describeSeed(ctx)
	s.report(err)
	result.objects, result.err = objects, errors.Join(s.problems.errs...)
	return result
}

// retry grants one more attempt for each fault that was injected, and none without a fault.
func (s *scenario) retry(ctx context.Context, step step) error {
	var errs []error
	for attempt := 1; ; attempt++ {
		err := step.work(s, ctx)
		if err == nil && s.interceptor.pass(call{target: toGardener, request: "record the success"}) == "" {
			return nil
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("attempt %d: %w", attempt, err))
		}
		if _, injected := s.interceptor.result(); attempt > len(injected) {
			return errors.Join(errs...)
		}
		if !isRetried(err) {
			return fmt.Errorf("the error has a code for which Gardener gives up: %w", err)
		}
		s.pause(ctx)
	}
}

// report notes a problem once, from any goroutine.
func (s *scenario) report(err error) {
	s.problems.Lock()
	defer s.problems.Unlock()
	if err != nil && len(lists.Where(s.problems.errs, func(known error) bool { return known.Error() == err.Error() })) == 0 {
		s.problems.errs = append(s.problems.errs, err)
	}
}

// moveInto starts the shoot's controllers in a seed.
func (s *scenario) moveInto(in *seed) error {
	s.reads = &readCache{replies: map[string]map[string]cachedReply{}}
	direct, _, err := in.connect(s.passWithoutFaults)
	if err != nil {
		return err
	}
	h := &seedNamespace{seed: in, client: client.NewNamespacedClient(direct, s.Namespace)}
	if h.provider, err = s.newProvider(in); err != nil {
		return err
	}
	h.controllers = fakeseed.NewControllers(direct, s.Namespace, fakeseed.Options{
		Driver: h.provider.driver, Metal: s.metal.Simulator, Owner: s.metal.owner, FirewallUserData: in.name, Names: s.names,
	})
	s.current = h
	return nil
}

var (
	uuidPattern     = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	checksumPattern = regexp.MustCompile(`-[0-9a-f]{8}(-[0-9a-f]{5})?\b`)
	loopbackPattern = regexp.MustCompile(`127\.0\.0\.1:\d+`)
	addressPattern  = regexp.MustCompile(`\b\d+\.\d+\.\d+\.\d+\b`)
)

// normalize removes from a text what differs between scenarios.
func (s *scenario) normalize(text string) string {
	text = loopbackPattern.ReplaceAllString(strings.ReplaceAll(text, s.Namespace, "{namespace}"), "{endpoint}")
	text = checksumPattern.ReplaceAllString(uuidPattern.ReplaceAllString(text, "{id}"), "")
	return addressPattern.ReplaceAllStringFunc(text, func(address string) string {
		for name, known := range s.metal.addresses {
			if known == address {
				return "{" + name + "}"
			}
		}
		return address
	})
}
