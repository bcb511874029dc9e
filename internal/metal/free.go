package metal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
)

// Worker reads a machine by its ID, and reports whether it still is the owner's worker with that name.
func (c *Client) Worker(ctx context.Context, owner Owner, id, name string) (worker Machine, owned bool, err error) {
	return c.allocation(ctx, owner, roleWorker, id, name)
}

// FreeWorker frees a machine, and so wipes it, if it still is the owner's worker with that name. metal-api does not check that,
// and would also free a machine that somebody else has allocated since.
func (c *Client) FreeWorker(ctx context.Context, owner Owner, id, name string) (freed bool, err error) {
	return c.free(ctx, owner, roleWorker, id, name)
}

// FreeFirewall is FreeWorker for a firewall.
func (c *Client) FreeFirewall(ctx context.Context, owner Owner, id, name string) (freed bool, err error) {
	return c.free(ctx, owner, roleFirewall, id, name)
}

func (c *Client) free(ctx context.Context, owner Owner, role, id, name string) (freed bool, err error) {
	if _, owned, err := c.allocation(ctx, owner, role, id, name); !owned {
		return false, err
	}
	_, err = c.api.Machine.FreeMachine(machine.NewFreeMachineParams().WithContext(ctx).WithID(id), nil)
	if !Is(err, NotFound) {
		return err == nil, err
	}
	// metal-api frees a machine whose size or partition is gone, and then fails to describe it.
	if _, owned, err := c.allocation(ctx, owner, role, id, name); err != nil || !owned {
		return err == nil, err
	}
	return false, &Error{Kind: Unavailable, Operation: "freeing a machine", Message: "it is still allocated after the answer 404"}
}

func (c *Client) allocation(ctx context.Context, owner Owner, role, id, name string) (found Machine, owned bool, err error) {
	if err := cmp.Or(owner.validate(), requireNonEmpty("machine ID or name", id, name)); err != nil {
		return Machine{}, false, err
	}
	switch found, err = c.machine(ctx, id); {
	case isUnknownMachine(err):
		return Machine{}, false, c.CheckInstallation(ctx, owner)
	case Is(err, NotFound):
		found, err = c.searchMachine(ctx, id)
	}
	return found, err == nil && found.belongsTo(owner, role) && found.Name == name, err
}

func (c *Client) machine(ctx context.Context, id string) (Machine, error) {
	reply, err := c.api.Machine.FindMachine(machine.NewFindMachineParams().WithContext(ctx).WithID(id), nil)
	if err != nil {
		return Machine{}, err
	}
	return convertMachine(reply.Payload)
}

// isUnknownMachine reports whether a 404 is about the machine itself, and not about its size, partition, image or events.
func isUnknownMachine(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Kind == NotFound && strings.Contains(failure.Message, "no machine with id")
}

// searchMachine reads a machine that is known to exist. Unlike the read by ID, a search tolerates a missing size or partition.
func (c *Client) searchMachine(ctx context.Context, id string) (Machine, error) {
	machines, err := c.findMachines(ctx, &models.V1MachineFindRequest{ID: id})
	if i := slices.IndexFunc(machines, func(m Machine) bool { return m.ID == id }); i >= 0 {
		return machines[i], nil
	}
	return Machine{}, cmp.Or(err, incomplete("a machine"))
}
