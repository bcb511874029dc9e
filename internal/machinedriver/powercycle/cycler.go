package powercycle

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	"k8s.io/apimachinery/pkg/util/wait"
	clientevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

const (
	syncInterval = 10 * time.Second
	// syncTimeout bounds a pass, and so the age of what a cycle is based on.
	syncTimeout = 2 * time.Minute
	// retryInterval follows an attempt that ended without a command. The other nodes get their turn meanwhile.
	retryInterval = time.Minute
	// refusalRetryInterval is longer, so that a rack of locked servers does not take up every pass.
	refusalRetryInterval = 5 * time.Minute
	// settingsLifetime is how long the settings serve to tell that nothing is to be cycled. A node can be unready for days.
	settingsLifetime = time.Minute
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
	// BootOrderWait lies between the first boot order and the cycle.
	BootOrderWait time.Duration

	// setbacks holds, by node, why its last attempt ended without a command.
	setbacks map[string]setback
	// settings were read at settingsRead. No cycle is based on them.
	settings     settings
	settingsRead time.Time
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

	workers, decision, err := c.decideFrom(ctx, c.Seed.Cache, c.Shoot.Cache, settingsLifetime, now)
	if decision.Cycle != "" {
		// The caches may not show the last cycle yet, or that a node is back.
		workers, decision, err = c.decide(ctx, c.Seed.Live, c.Shoot.Live, now)
	}
	errs := []error{err}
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
	if decision.Cycle != "" {
		errs = append(errs, c.cycle(ctx, workers[decision.Cycle], now))
	}
	return errors.Join(errs...)
}

// decide reads the settings anew.
func (c *Cycler) decide(ctx context.Context, seed, inShoot client.Reader, now time.Time) (map[string]worker, Decision, error) {
	return c.decideFrom(ctx, seed, inShoot, 0, now)
}

// decideFrom also returns a decision if only the settings cannot be read, so that a request learns why it waits.
func (c *Cycler) decideFrom(ctx context.Context, seed, inShoot client.Reader, maxSettingsAge time.Duration, now time.Time) (map[string]worker, Decision, error) {
	workers, err := readWorkers(ctx, seed, inShoot, c.Namespace)
	if err != nil {
		return nil, Decision{}, err
	}
	var nodes []Node
	for _, name := range slices.Sorted(maps.Keys(workers)) {
		nodes = append(nodes, workers[name].describe())
	}
	isRequested := slices.ContainsFunc(nodes, func(node Node) bool { return node.Requested })
	if !isRequested && !slices.ContainsFunc(nodes, func(node Node) bool { return node.isUnreadyFor(shoot.MinPowerCycleAfter, now) }) {
		return workers, Decision{}, nil
	}
	s := c.settings
	if isRequested || now.Sub(c.settingsRead).Abs() >= maxSettingsAge {
		c.settingsRead = time.Time{}
		if s, err = readSettings(ctx, c.Seed.Live, c.Namespace, isRequested); err == nil {
			c.settings, c.settingsRead = s, now
		}
	}
	for i, node := range nodes {
		nodes[i].Obstacle = cmp.Or(node.Obstacle, c.setbacks[node.Name].reason)
		w := workers[node.Name]
		if w.machine != nil {
			nodes[i].After = s.after[machineutils.GetMachineDeploymentName(w.machine)]
		}
		// The drain of an unready node cannot end, because its pods do not terminate.
		if node.Requested && node.Ready && w.node.Spec.Unschedulable && nodes[i].Obstacle == "" {
			var podsErr error
			nodes[i].Obstacle, podsErr = w.drainObstacle(ctx, c.Shoot.Live)
			err = errors.Join(err, podsErr)
		}
	}
	return workers, Decide(Shoot{Obstacle: s.obstacle, FirewallUpSince: s.firewallUpSince, Nodes: nodes}, now), err
}
