// Package fakeseed holds fakes of the programs that work beside the provider in a seed: gardenlet,
// machine-controller-manager, firewall-controller-manager, gardener-resource-manager and the garbage collector.
//
// The fakes have no goroutines and no timers. They act only when a test gives them a turn, so no outcome depends on
// the speed of the machine. They need an API server with a seed's CRDs, such as test/apiserver starts.
package fakeseed

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// maxTurns takes the place of every timeout.
const maxTurns = 30

// Options configure the fake controllers of one shoot. The zero value gives Machines and Firewalls that run at once,
// without servers.
type Options struct {
	// Driver allocates and frees the Machines' servers.
	Driver driver.Driver
	// Metal is where the Firewalls get their servers, which carry the Owner's tag. Each turn finishes its background jobs.
	Metal *metalsim.Simulator
	Owner metal.Owner
	// FirewallUserData stands for the seed. A firewall's controller connects only if its server was allocated with it.
	FirewallUserData string
	// Names must be the same for all seeds that a shoot moves through.
	Names Names
}

// Names counts the names that were generated from each prefix.
type Names map[string]int

// next never repeats a name, like the random names of the real controllers. It gives the same names in every run.
func (n Names) next(prefix string) string {
	n[prefix]++
	return fmt.Sprintf("%s-%d", prefix, n[prefix])
}

// Controllers are the fake controllers of one shoot's namespace. Any goroutine may give them a turn.
type Controllers struct {
	mutex     sync.Mutex
	client    *countingClient
	metal     *metalsim.Simulator
	resources *resourceManager
	firewalls *firewallControllerManager
	machines  *machineControllerManager
}

// NewControllers needs a client without a cache.
func NewControllers(seed client.Client, namespace string, options Options) *Controllers {
	if options.Names == nil {
		options.Names = Names{}
	}
	c := &countingClient{Client: client.NewNamespacedClient(seed, namespace)}
	var servers firewallServers = memoryServers{}
	if options.Metal != nil {
		servers = simulatedServers{metal: options.Metal, tag: options.Owner.Tag()}
	}
	return &Controllers{
		client:    c,
		metal:     options.Metal,
		resources: &resourceManager{client: c},
		firewalls: &firewallControllerManager{client: c, servers: servers, userData: options.FirewallUserData, names: options.Names},
		machines:  &machineControllerManager{client: c, driver: options.Driver, names: options.Names, running: map[string]bool{}, failed: map[string]error{}},
	}
}

// Turn lets each controller take one step, and reports whether any of them wrote to the seed. An error also means
// that the provider did something that would harm a real shoot.
func (c *Controllers) Turn(ctx context.Context) (busy bool, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.metal != nil {
		c.metal.FinishJobs()
	}
	before := c.client.writes
	err = errors.Join(
		describe("gardener-resource-manager", c.resources.turn(ctx)),
		describe("firewall-controller-manager", c.firewalls.turn(ctx)),
		describe("machine-controller-manager", c.machines.turn(ctx)),
	)
	return c.client.writes != before, err
}

// Settle gives the controllers turns until they have nothing left to do, or until one of them fails.
func (c *Controllers) Settle(ctx context.Context) error {
	for range maxTurns {
		if busy, err := c.Turn(ctx); err != nil || !busy {
			return err
		}
	}
	return fmt.Errorf("the fake controllers still write after %d turns", maxTurns)
}

// ScheduleOrphanCollection makes machine-controller-manager look for orphaned servers in its next turn. The real one
// does so on a timer.
func (c *Controllers) ScheduleOrphanCollection() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.machines.collectionDue = true
}

// ExpectMigration makes it an error to delete a ManagedResource together with its objects in the shoot.
func (c *Controllers) ExpectMigration() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.resources.migrating = true
}

func describe(controller string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the fake %s: %w", controller, err)
}

// countingClient counts the kinds of writes that the controllers make.
type countingClient struct {
	client.Client
	writes int
}

func (c *countingClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	c.writes++
	return c.Client.Create(ctx, object, options...)
}

func (c *countingClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	c.writes++
	return c.Client.Update(ctx, object, options...)
}

func (c *countingClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	c.writes++
	return c.Client.Delete(ctx, object, options...)
}

func (c *countingClient) Status() client.SubResourceWriter {
	c.writes++
	return c.Client.Status()
}
