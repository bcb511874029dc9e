package cloudprofile

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func (b *builder) partitionIDs() ([]string, error) {
	ids, err := choose("--partition", b.Partitions, slices.Sorted(maps.Keys(b.inventory.Partitions)))
	if err != nil {
		return nil, err
	}
	var offered []string
	for _, id := range slices.Sorted(slices.Values(ids)) {
		if len(b.Partitions) == 0 && b.inventory.Partitions[id].Len() == 0 {
			b.notef("partition %q is left out: it has no machines; --partition offers it anyway", id)
			continue
		}
		offered = append(offered, id)
	}
	if len(offered) == 0 {
		return nil, errors.New("metal-api has no partition with machines")
	}
	return offered, nil
}

func (b *builder) zones(partitionIDs []string, machineTypes []gardencorev1beta1.MachineType) []gardencorev1beta1.AvailabilityZone {
	var zones []gardencorev1beta1.AvailabilityZone
	for _, id := range partitionIDs {
		zone := gardencorev1beta1.AvailabilityZone{Name: id}
		for _, machineType := range machineTypes {
			if !b.inventory.Partitions[id].Has(machineType.Name) {
				zone.UnavailableMachineTypes = append(zone.UnavailableMachineTypes, machineType.Name)
			}
		}
		zones = append(zones, zone)
	}
	return zones
}

func (b *builder) partitions(ids []string, machineTypes []gardencorev1beta1.MachineType) (map[string]metalv1alpha1.Partition, error) {
	sizes, err := choose("--firewall-type", b.FirewallTypes, smallestFirst(machineTypes))
	if err != nil {
		return nil, err
	}
	partitions := map[string]metalv1alpha1.Partition{}
	for _, id := range ids {
		present := slices.DeleteFunc(slices.Clone(sizes), func(size string) bool { return !b.inventory.Partitions[id].Has(size) })
		// An empty list would allow any size.
		if len(present) == 0 {
			b.notef("partition %q has no machine of a firewall type, so no shoot can start there yet", id)
			present = sizes
		}
		partitions[id] = metalv1alpha1.Partition{FirewallTypes: present}
	}
	return partitions, nil
}

// smallestFirst keeps a shoot that names no firewall size from taking the largest machine.
func smallestFirst(machineTypes []gardencorev1beta1.MachineType) []string {
	var names []string
	for _, machineType := range slices.SortedStableFunc(slices.Values(machineTypes), func(a, b gardencorev1beta1.MachineType) int {
		return cmp.Or(cmp.Compare(*a.Architecture, *b.Architecture), a.GPU.Cmp(b.GPU), a.CPU.Cmp(b.CPU), a.Memory.Cmp(b.Memory))
	}) {
		names = append(names, machineType.Name)
	}
	return names
}
