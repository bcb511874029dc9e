package metalsim

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	defaultLayout     = "default"
	diskName          = "/dev/sda"
	racksPerPartition = 3
	mebibyte          = 1 << 20
	gibibyte          = 1 << 30
)

// Project owns networks, IPs and machines.
type Project struct {
	// ID names the project.
	ID string
	// MachineQuota refuses allocations once the project has this many firewalls: the real server, too, compares it
	// with the firewalls only. Zero means no limit.
	MachineQuota int
}

// Size is a kind of hardware.
type Size struct {
	// ID names the size.
	ID string
	// Cores defaults to 8.
	Cores int32
	// MemoryBytes defaults to 32 GiB.
	MemoryBytes int64
	// StorageBytes defaults to 960 GiB.
	StorageBytes int64
	// Constraints, unless nil, are listed in place of the three exact ones that the fields above make.
	Constraints []Constraint
	// UnsupportedImages are the ids of images that a size-image constraint keeps off this size.
	UnsupportedImages []string
	// NoDefaultLayout makes allocations fail unless they name a filesystem layout.
	NoDefaultLayout bool
	// LayoutDisk is what the default layout demands of a machine, whose disk is /dev/sda with StorageBytes, unless SetDisks says otherwise.
	LayoutDisk Disk
}

// Disk is a device of a machine, or one that a filesystem layout partitions.
type Disk struct {
	// Device defaults to /dev/sda.
	Device string
	// Bytes is the device's size, or the sum of the layout's partitions.
	Bytes int64
}

// Constraint is the range in which a machine's hardware must lie to be of a size.
type Constraint struct {
	// Type is cores, memory, storage or gpu.
	Type string
	// Identifier narrows the constraint to one model.
	Identifier string
	// Min and Max are counts, or bytes.
	Min, Max int64
}

// The features of an image.
const (
	FeatureMachine  = roleMachine
	FeatureFirewall = roleFirewall
)

// Image is an operating system.
type Image struct {
	// ID has the form <os>-<version>, such as firewall-ubuntu-3.0.20250101.
	ID string
	// Features say what the image can be allocated as. They default to FeatureMachine.
	Features []string
	// Classification defaults to supported.
	Classification string
	// Expires defaults to a year after the simulator's start.
	Expires time.Time
}

// SizeReservation holds back machines of a size for one project.
type SizeReservation struct {
	// PartitionID, SizeID and ProjectID identify the reservation.
	PartitionID, SizeID, ProjectID string
	// Amount is the number of machines, those that the project has already included.
	Amount int
}

type reservationKey struct{ partition, size, project string }

// AddProject adds a project, or replaces the quota of an existing one.
func (s *Simulator) AddProject(project Project) {
	st, unlock := s.lock()
	defer unlock()
	st.projects[project.ID] = project
}

// AddSize adds a size, or replaces the description of an existing one.
func (s *Simulator) AddSize(size Size) {
	size.Cores = cmp.Or(size.Cores, 8)
	size.MemoryBytes = cmp.Or(size.MemoryBytes, 32*gibibyte)
	size.StorageBytes = cmp.Or(size.StorageBytes, 960*gibibyte)
	size.UnsupportedImages, size.Constraints = slices.Clone(size.UnsupportedImages), slices.Clone(size.Constraints)

	st, unlock := s.lock()
	defer unlock()
	st.sizes[size.ID], st.hardware[size.ID] = size, size
}

// AddImage adds an image, or further features to an existing one. It fails if the id does not end in a version.
func (s *Simulator) AddImage(stock Image) error {
	added, err := parseImageID(stock.ID)
	if err != nil {
		return err
	}
	if len(stock.Features) == 0 {
		stock.Features = []string{FeatureMachine}
	}

	st, unlock := s.lock()
	defer unlock()
	added.classification, added.expires = cmp.Or(stock.Classification, "supported"), cmp.Or(stock.Expires, time.Time(st.started).AddDate(1, 0, 0))
	added.features = slices.Concat(st.images[stock.ID].features, stock.Features)
	slices.Sort(added.features)
	added.features = slices.Compact(added.features)
	st.images[stock.ID] = added
	return nil
}

// AddSizeReservation adds a reservation, or replaces the amount of an existing one.
func (s *Simulator) AddSizeReservation(reservation SizeReservation) {
	st, unlock := s.lock()
	defer unlock()
	st.reservations[reservationKey{reservation.PartitionID, reservation.SizeID, reservation.ProjectID}] = reservation.Amount
}

// AddMachines adds n more free machines, spread over three racks. The partition and the size must exist.
func (s *Simulator) AddMachines(partition, size string, n int) error {
	st, unlock := s.lock()
	defer unlock()

	if _, known := st.partitions[partition]; !known {
		return fmt.Errorf("adding machines: partition %q was not added", partition)
	}
	if _, known := st.sizes[size]; !known {
		return fmt.Errorf("adding machines: size %q was not added", size)
	}
	existing := len(st.pool(partition, size))
	for i := range n {
		rack := fmt.Sprintf("%s-rack%02d", partition, (existing+i)%racksPerPartition+1)
		m := &machine{id: st.newID(), partition: partition, size: size, rack: rack, created: now(), changed: now()}
		m.log(EventWaiting)
		st.machines[m.id] = m
	}
	return nil
}
