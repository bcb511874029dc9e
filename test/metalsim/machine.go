package metalsim

import (
	"slices"
	"time"

	"github.com/go-openapi/strfmt"
	"github.com/metal-stack/metal-go/api/models"
)

// The provisioning events in a machine's log, in the order in which they happen.
const (
	EventWaiting          = "Waiting"
	EventInstalling       = "Installing"
	EventBootingNewKernel = "Booting New Kernel"
	EventPhonedHome       = "Phoned Home"
	EventMachineReclaim   = "Machine Reclaim"
	// EventCrashed can come at any point.
	EventCrashed = "Crashed"
)

// Liveliness tells whether metal-api still hears from a machine.
type Liveliness string

// A machine that falls silent is Unknown while it is allocated, and Dead otherwise.
const (
	Alive   Liveliness = "Alive"
	Unknown Liveliness = "Unknown"
	Dead    Liveliness = "Dead"
)

const (
	roleMachine  = models.V1MachineAllocationRoleMachine
	roleFirewall = models.V1MachineAllocationRoleFirewall

	stateAvailable = ""
	stateLocked    = models.V1MachineStateValueLOCKED
	stateReserved  = models.V1MachineStateValueRESERVED
)

// machine is a piece of hardware; it outlives its allocations.
type machine struct {
	id                    string
	partition, size, rack string
	state                 string
	silent, crashLoop     bool
	silentBMC             bool
	power                 power
	preallocated          bool
	// events are newest first and never empty.
	events    []*models.V1MachineProvisioningEvent
	lastError *models.V1MachineProvisioningEvent
	// unsent are the events, oldest first, to which a silent or crashing machine has not come.
	unsent []string
	// heard is the last sign of life that made no event, as a repeated "Phoned Home" does not.
	heard            strfmt.DateTime
	tags             []string
	allocation       *models.V1MachineAllocation
	created, changed strfmt.DateTime
}

func (m *machine) log(event string) {
	m.events = slices.Insert(m.events, 0, &models.V1MachineProvisioningEvent{Event: &event, Time: now()})
	m.follow(event)
}

// send logs events that come from the machine itself, as soon as it is able to send them.
func (m *machine) send(events ...string) {
	if m.unsent = append(m.unsent, events...); m.silent || m.crashLoop {
		return
	}
	for _, event := range m.unsent {
		m.log(event)
	}
	m.unsent = nil
}

func (m *machine) lastEventTime() strfmt.DateTime {
	if time.Time(m.heard).After(time.Time(m.events[0].Time)) {
		return m.heard
	}
	return m.events[0].Time
}

func (m *machine) lastEvent() string {
	return *m.events[0].Event
}

func (m *machine) liveliness() Liveliness {
	switch {
	case !m.silent:
		return Alive
	case m.isAllocated():
		return Unknown
	default:
		return Dead
	}
}

func (m *machine) isAllocated() bool {
	return m.allocation != nil
}

func (m *machine) isFirewall() bool {
	return m.isAllocated() && *m.allocation.Role == roleFirewall
}

func (m *machine) belongsTo(project string) bool {
	return m.isAllocated() && *m.allocation.Project == project
}

func (m *machine) isWaiting() bool {
	return !m.isAllocated() && !m.silent && m.lastEvent() == EventWaiting
}

func (m *machine) isAllocatable() bool {
	return m.isWaiting() && !m.preallocated && m.state == stateAvailable
}

// pool returns the machines of one size in one partition.
func (st *state) pool(partition, size string) []*machine {
	return filter(sortedByID(st.machines), func(m *machine) bool { return m.partition == partition && m.size == size })
}

func (st *state) machineModel(m *machine) *models.V1MachineResponse {
	size := st.hardware[m.size]
	return &models.V1MachineResponse{
		ID:         &m.id,
		Created:    m.created,
		Changed:    m.changed,
		Partition:  st.partitionModel(st.partitions[m.partition]),
		Size:       st.sizeModel(st.sizes[m.size]),
		Rackid:     m.rack,
		Tags:       listOf(m.tags),
		Allocation: m.allocation,
		Liveliness: new(string(m.liveliness())),
		Events: &models.V1MachineRecentProvisioningEvents{
			Log:                  m.events,
			LastEventTime:        m.lastEventTime(),
			LastErrorEvent:       m.lastError,
			CrashLoop:            &m.crashLoop,
			FailedMachineReclaim: new(false),
		},
		State:    &models.V1MachineState{Value: &m.state, Description: new(""), MetalHammerVersion: new("")},
		Ledstate: &models.V1ChassisIdentifyLEDState{Value: new("LED-OFF"), Description: new("")},
		Bios:     &models.V1MachineBIOS{Vendor: new(providerTenant), Version: new("1.0"), Date: new("01/01/2025")},
		Hardware: &models.V1MachineHardware{
			CPUCores: &size.Cores,
			Memory:   &size.MemoryBytes,
			Disks: convert(st.disksOf(m), func(d Disk) *models.V1MachineBlockDevice {
				return &models.V1MachineBlockDevice{Name: &d.Device, Size: &d.Bytes}
			}),
			Cpus: []*models.V1MetalCPU{},
			Gpus: []*models.V1MetalGPU{},
			Nics: []*models.V1MachineNic{},
		},
	}
}

func (st *state) firewallModel(m *machine) *models.V1FirewallResponse {
	return (*models.V1FirewallResponse)(st.machineModel(m))
}
