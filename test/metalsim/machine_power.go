package metalsim

import (
	"cmp"
	"net/http"
	"time"

	"github.com/metal-stack/metal-go/api/models"
)

// The events of a restart.
const (
	// EventPlannedReboot has the command as its message.
	EventPlannedReboot = "Planned Reboot"
	EventPXEBooting    = "PXE Booting"
)

// The power commands. None asks whose machine it is, whether it is locked, or what it is doing.
const (
	MachineOn    Operation = "machineOn"
	MachineOff   Operation = "machineOff"
	MachineCycle Operation = "machineCycle"
	MachineReset Operation = "machineReset"
	MachineDisk  Operation = "machineDisk"
	MachinePXE   Operation = "machinePxe"
)

// power is what a machine's BMC and firmware know.
type power struct {
	off, hung bool
	// bootsFromDisk is false from a machine's release to the end of its next installation.
	bootsFromDisk bool
	boots, wipes  int
}

func powerEndpoints() []endpoint {
	route := func(operation Operation, path string, command func(*state, *machine)) endpoint {
		return endpoint{operation, http.MethodPost, "/machine/{id}/power/" + path, RoleEdit, byID(func(st *state, id string) (*models.V1MachineResponse, error) {
			m, err := lookUp(st.machines, "machine", id)
			if err != nil {
				return nil, err
			}
			command(st, m)
			return st.machineModel(m), st.checkReferences(m)
		})}
	}
	// A restart does not switch a machine on.
	restart := func(command string) func(*state, *machine) {
		return func(st *state, m *machine) {
			if m.planReboot(command); !m.power.off {
				st.boot(m)
			}
		}
	}
	return []endpoint{
		route(MachineOn, "on", func(st *state, m *machine) {
			if m.power.off {
				m.power.off = false
				st.boot(m)
			}
		}),
		route(MachineOff, "off", func(_ *state, m *machine) {
			m.planReboot("OFF")
			m.power.off, m.power.hung, m.silent = true, m.power.hung || !m.silent, true
		}),
		route(MachineCycle, "cycle", restart("CYCLE")),
		route(MachineReset, "reset", restart("RESET")),
		route(MachineDisk, "disk", func(_ *state, m *machine) { m.power.bootsFromDisk = true }),
		route(MachinePXE, "pxe", func(_ *state, m *machine) { m.power.bootsFromDisk = false }),
	}
}

func (m *machine) planReboot(command string) {
	m.log(EventPlannedReboot)
	m.events[0].Message = command
}

// boot ends a hang, but does not revive a dead machine. From the network, it wipes the disks, and the allocation stays.
func (st *state) boot(m *machine) {
	if m.power.hung {
		m.power.hung, m.silent = false, false
	}
	m.power.boots++
	boot, allocation := m.power.boots, m.allocation
	if !m.power.bootsFromDisk {
		if m.silent {
			return
		}
		m.power.wipes++
		m.unsent = nil
		m.send(EventPXEBooting, EventWaiting)
		if m.isAllocated() {
			st.provision(m)
		}
		return
	}
	st.schedule(cmp.Or(st.options.BootTime, time.Second), func() {
		if m.power.boots == boot && !m.power.off && m.allocation == allocation && m.isAllocated() && allocation.BootInfo != nil {
			m.unsent = nil
			m.send(EventPhonedHome)
		}
	})
}

// follow keeps the boot order and the allocation in step with an event.
func (m *machine) follow(event string) {
	switch {
	case event == EventMachineReclaim:
		m.power.bootsFromDisk = false
	case event == EventBootingNewKernel && m.isAllocated():
		m.power.bootsFromDisk, m.allocation.Reinstall = true, new(false)
		m.allocation.BootInfo = &models.V1BootInfo{
			ImageID: m.allocation.Image.ID, PrimaryDisk: new(diskName), OsPartition: new(""),
			Bootloaderid: new("metal"), Kernel: new("/boot/vmlinuz"), Initrd: new("/boot/initrd.img"), Cmdline: new(""),
		}
	}
}

// HangMachine makes a machine fall silent until it is restarted.
func (s *Simulator) HangMachine(id string) error {
	return s.changeMachine(id, func(m *machine) { m.power.hung, m.silent, m.heard = true, true, now() })
}

// PhoneHomeLate logs the sign of life that a switch may still report for a machine that is off.
func (s *Simulator) PhoneHomeLate(id string) error {
	return s.changeMachine(id, func(m *machine) { m.log(EventPhonedHome) })
}

// BeginReinstall leaves an allocated machine as metal-api does before its BMC has restarted it for a reinstallation.
func (s *Simulator) BeginReinstall(id string) error {
	return s.changeMachine(id, func(m *machine) {
		if m.isAllocated() {
			m.allocation.Reinstall, m.power.bootsFromDisk = new(true), false
		}
	})
}

// Wipes returns how often a restart has wiped a machine, because it booted from the network.
func (s *Simulator) Wipes(id string) (wipes int) {
	st, unlock := s.lock()
	defer unlock()
	if m, known := st.machines[id]; known {
		wipes = m.power.wipes
	}
	return wipes
}
