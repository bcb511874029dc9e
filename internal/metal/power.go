package metal

import (
	"context"
	"errors"
	"time"

	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	"k8s.io/utils/ptr"
)

const (
	// eventPlannedReboot is what metal-api logs for the commands "cycle", "reset" and "off". Its message is the command.
	eventPlannedReboot = "Planned Reboot"
	commandOff         = "OFF"
	// lateSignOfLife is how long the switches may go on reporting a server that is off.
	lateSignOfLife = 5 * time.Minute
	// bootOrders is how often the boot order is sent. metal-bmc puts a failed command behind those that wait, which may include the cycle.
	bootOrders = 3
)

// PowerRefusal is the reason why a server must not be power-cycled.
type PowerRefusal string

func (r PowerRefusal) Error() string { return string(r) }

// The refusals.
const (
	NotOwned         PowerRefusal = "its server no longer belongs to this shoot"
	NotInstalled     PowerRefusal = "its server is being installed or has booted from the network, so a restart could wipe it"
	SwitchedOff      PowerRefusal = "its server was switched off through metal-api"
	LockedByOperator PowerRefusal = "its server is locked in metal-api"
)

// PowerCycleWorker restarts a machine from its disk, if it still is the owner's worker with that name. metal-api checks no owner
// for power commands. The boot orders are spread over the wait. beforeCycle runs after that, and its error stops the cycle.
func (c *Client) PowerCycleWorker(ctx context.Context, owner Owner, id, name string, wait time.Duration, beforeCycle func() error) error {
	// metal-hammer wipes a server that boots from the network. metal-api changes the boot order at the end of an installation,
	// but goes on if that fails, and the first start of the system does not pass through the firmware.
	var empty models.V1EmptyBody = struct{}{}
	for range bootOrders {
		if err := c.checkPowerCycle(ctx, owner, id, name); err != nil {
			return err
		}
		if _, err := c.api.Machine.MachineDisk(machine.NewMachineDiskParams().WithContext(ctx).WithID(id).WithBody(empty), nil); !isQueued(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait / bootOrders):
		}
	}
	if err := beforeCycle(); err != nil {
		return err
	}
	if err := c.checkPowerCycle(ctx, owner, id, name); err != nil {
		return err
	}
	if _, err := c.api.Machine.MachineCycle(machine.NewMachineCycleParams().WithContext(ctx).WithID(id).WithBody(empty), nil); !isQueued(err) {
		return err
	}
	return nil
}

func (c *Client) checkPowerCycle(ctx context.Context, owner Owner, id, name string) error {
	switch worker, owned, err := c.Worker(ctx, owner, id, name); {
	case err != nil:
		return err
	case !owned:
		return NotOwned
	case worker.powerRefusal != "":
		return worker.powerRefusal
	}
	return nil
}

// powerRefusalOf needs an allocated machine. Somebody may be working on the hardware of one that is locked or off, and some BMCs
// take a cycle for the command to switch on.
func powerRefusalOf(model *models.V1MachineResponse, health Health) PowerRefusal {
	last := health.LastEvent.Name
	if model.Allocation.BootInfo == nil || ptr.Deref(model.Allocation.Reinstall, false) || last != EventPhonedHome && last != eventPlannedReboot {
		return NotInstalled
	}
	if model.State != nil && ptr.Deref(model.State.Value, "") == models.V1MachineStateValueLOCKED {
		return LockedByOperator
	}
	for _, event := range model.Events.Log {
		if event != nil && ptr.Deref(event.Event, "") == eventPlannedReboot {
			if event.Message == commandOff && health.LastHeard.Sub(time.Time(event.Time)) < lateSignOfLife {
				return SwitchedOff
			}
			break
		}
	}
	return ""
}

// MayHaveCycled reports whether an error of PowerCycleWorker comes from the command itself.
func MayHaveCycled(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Operation == "machineCycle"
}

// isQueued reports whether metal-api has taken a power command. It takes one for a machine whose size or partition is gone, and
// then fails to describe the machine.
func isQueued(err error) bool {
	return err == nil || Is(err, NotFound) && !isUnknownMachine(err)
}
