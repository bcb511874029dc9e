package powercycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/wait"
	clientevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

const (
	syncInterval = 10 * time.Second
	// syncTimeout bounds a pass, and so the age of what a cycle is based on.
	syncTimeout = time.Minute
	// retryInterval follows an attempt that metal-api has stopped. The other nodes get their turn meanwhile.
	retryInterval = time.Minute
)

// Cluster is the Cycler's access to one API server. Cache may be the same as Live.
type Cluster struct {
	Live   client.Client
	Cache  client.Reader
	Events clientevents.EventRecorder
}

// Cycler carries out the power cycles of one shoot.
type Cycler struct {
	Namespace   string
	Seed, Shoot Cluster
	// Connect returns a client for the shoot's metal-api.
	Connect func(context.Context) (*metal.Client, metal.Owner, error)

	// setbacks holds, by node, why its last attempt ended before it was counted.
	setbacks map[string]setback
}

type setback struct {
	reason string
	until  time.Time
}

// Run syncs until the context ends.
func (c *Cycler) Run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.Sync(ctx, time.Now()); err != nil {
			logf.FromContext(ctx).Error(err, "Could not carry out the power cycles")
		}
	}, syncInterval)
}

// Sync cycles at most one server, and tells the other nodes why they wait. For a healthy shoot it reads only the caches.
func (c *Cycler) Sync(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	maps.DeleteFunc(c.setbacks, func(_ string, s setback) bool { return !now.Before(s.until) })

	workers, decision, err := c.decide(ctx, c.Seed.Cache, c.Shoot.Cache, now)
	if decision.Cycle != "" {
		// The caches may not show the last cycle yet, or that a node is back.
		workers, decision, err = c.decide(ctx, c.Seed.Live, c.Shoot.Live, now)
	}
	errs := []error{err}
	if decision.Cycle != "" {
		errs = append(errs, c.cycle(ctx, workers[decision.Cycle], now))
	}
	for _, w := range workers {
		switch refusal := decision.Refused[w.name]; {
		case w.node == nil, w.name == decision.Cycle:
			continue
		case refusal != "":
			errs = append(errs, c.refuse(ctx, w, refusal, now))
		default:
			errs = append(errs, c.showWait(ctx, w, cmp.Or(decision.Waiting[w.name], w.ignoredRequest())))
		}
		if w.describe().hasRecovered(now) {
			errs = append(errs, client.IgnoreNotFound(writeRecord(ctx, c.Seed.Live, w.machine, Record{})))
		}
	}
	return errors.Join(errs...)
}

// decide also returns a decision if only the settings cannot be read, so that a request learns why it waits.
func (c *Cycler) decide(ctx context.Context, seed, inShoot client.Reader, now time.Time) (map[string]worker, Decision, error) {
	workers, err := readWorkers(ctx, seed, inShoot, c.Namespace)
	if err != nil {
		return nil, Decision{}, err
	}
	var nodes []Node
	for _, name := range slices.Sorted(maps.Keys(workers)) {
		nodes = append(nodes, workers[name].describe())
	}
	if !slices.ContainsFunc(nodes, func(node Node) bool { return node.Requested || node.isUnreadyFor(shoot.MinPowerCycleAfter, now) }) {
		return workers, Decision{}, nil
	}
	s, err := readSettings(ctx, c.Seed.Live, c.Namespace)
	for i, node := range nodes {
		nodes[i].Obstacle = cmp.Or(node.Obstacle, c.setbacks[node.Name].reason)
		if machine := workers[node.Name].machine; machine != nil {
			nodes[i].After = s.after[machineutils.GetMachineDeploymentName(machine)]
		}
	}
	return workers, Decide(Shoot{Obstacle: s.obstacle, FirewallUpSince: s.firewallUpSince, Nodes: nodes}, now), err
}

// cycle counts the attempt and removes the request before the command. A crash or a lost reply can therefore lose a cycle, but
// never add one.
func (c *Cycler) cycle(ctx context.Context, w worker, now time.Time) error {
	node, id := w.describe(), metal.MachineIDOf(w.machine.Spec.ProviderID)
	record := Record{Count: node.Record.Count + 1, Last: now.UTC().Truncate(time.Second)}
	cause := "on request"
	if !node.Requested {
		cause = fmt.Sprintf("after %s unready, attempt %d of %d", duration.HumanDuration(now.Sub(node.Since)), record.Count, maxInARow)
	}

	var checked, counted bool
	api, owner, err := c.Connect(ctx)
	if err == nil {
		err = api.PowerCycleWorker(ctx, owner, id, w.name, func() error {
			checked = true
			if err := writeRecord(ctx, c.Seed.Live, w.machine, record); err != nil {
				return err
			}
			if counted = true; node.Requested {
				return c.takeRequest(ctx, w, "Accepted at "+timestamp(now))
			}
			return nil
		})
	}

	_, isRefusal := errors.AsType[metal.PowerRefusal](err)
	switch {
	case err == nil:
		logf.FromContext(ctx).Info("Power-cycled machine", "machine", w.name, "id", id)
		return c.report(ctx, w, events.PowerCycled, fmt.Sprintf("Cycled at %s: server %s, %s", timestamp(now), id, cause))
	case counted:
		return errors.Join(err, c.report(ctx, w, events.PowerCycleFailed,
			fmt.Sprintf("Unconfirmed at %s: server %s, %s, may not have been cycled: %s", timestamp(now), id, cause, summary(err))))
	case checked:
		// The Machine has changed or cannot be written. The next pass decides anew.
		return err
	case isRefusal && node.Requested:
		return c.refuse(ctx, w, summary(err), now)
	}
	if c.setbacks == nil {
		c.setbacks = map[string]setback{}
	}
	c.setbacks[w.name] = setback{reason: summary(err), until: now.Add(retryInterval)}
	if isRefusal {
		return c.showWait(ctx, w, summary(err))
	}
	return errors.Join(err, c.showWait(ctx, w, summary(err)))
}

// summary is an error for the shoot's owner. It leaves out the seed's details, which the log has.
func summary(err error) string {
	if refusal, ok := errors.AsType[metal.PowerRefusal](err); ok {
		return string(refusal)
	}
	if failure, ok := errors.AsType[*metal.Error](err); ok {
		return string(failure.Kind)
	}
	return "the machine driver has met an error"
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
