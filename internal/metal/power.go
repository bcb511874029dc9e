package metal

import (
	"context"

	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
)

const (
	// eventPlannedReboot is what metal-api logs for the commands "cycle", "reset" and "off". Its message is the command.
	eventPlannedReboot = "Planned Reboot"
	commandOff         = "OFF"
)

// PowerRefusal is the reason why a server must not be power-cycled.
type PowerRefusal string

func (r PowerRefusal) Error() string { return string(r) }

// The refusals.
const (
	NotOwned     PowerRefusal = "its server no longer belongs to this shoot"
	NotInstalled PowerRefusal = "its server is being installed or has booted from the network, so a restart could wipe it"
	SwitchedOff  PowerRefusal = "its server was switched off through metal-api"
)

// PowerCycleWorker restarts a machine from its disk, if it still is the owner's worker with that name. metal-api checks no owner
// for power commands. beforeCycle runs once all checks have passed, and its error stops the cycle. After that, a failed call may
// still have restarted the server.
func (c *Client) PowerCycleWorker(ctx context.Context, owner Owner, id, name string, beforeCycle func() error) error {
	if err := c.checkPowerCycle(ctx, owner, id, name); err != nil {
		return err
	}
	// metal-hammer wipes a server that boots from the network. metal-api changes the boot order at the end of an installation,
	// but goes on if that fails, and the first start of the system does not pass through the firmware.
	var empty models.V1EmptyBody = struct{}{}
	if _, err := c.api.Machine.MachineDisk(machine.NewMachineDiskParams().WithContext(ctx).WithID(id).WithBody(empty), nil); !isQueued(err) {
		return err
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
	worker, owned, err := c.Worker(ctx, owner, id, name)
	switch last := worker.Health.LastEvent; {
	case err != nil:
		return err
	case !owned:
		return NotOwned
	case !worker.installed, last.Name != EventPhonedHome && last.Name != eventPlannedReboot:
		return NotInstalled
	case last.Name == eventPlannedReboot && last.Message == commandOff:
		// Somebody may be working on the hardware, and some BMCs take a cycle for the command to switch on.
		return SwitchedOff
	}
	return nil
}

// isQueued reports whether metal-api has taken a power command. It takes one for a machine whose size or partition is gone, and
// then fails to describe the machine.
func isQueued(err error) bool {
	return err == nil || Is(err, NotFound) && !isUnknownMachine(err)
}
