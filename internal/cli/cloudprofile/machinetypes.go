package cloudprofile

import (
	"errors"
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// machineTypes keeps a size without machines as an unusable type, so that a pool which has it stays valid.
func (b *builder) machineTypes(partitionIDs []string) ([]gardencorev1beta1.MachineType, error) {
	var machineTypes []gardencorev1beta1.MachineType
	for _, id := range slices.Sorted(maps.Keys(b.inventory.Sizes)) {
		if !isPlainName(id) {
			b.notef("size %q is left out: the name of a machine type must be %s", id, plainName)
			continue
		}
		usable := slices.ContainsFunc(partitionIDs, func(partition string) bool { return b.inventory.Partitions[partition].Has(id) })
		if !usable {
			b.notef("size %q is marked as not usable: no offered partition has such a machine", id)
		}
		hardware := b.inventory.Sizes[id]
		machineTypes = append(machineTypes, gardencorev1beta1.MachineType{
			Name:         id,
			CPU:          *resource.NewQuantity(b.amount(id, "cores", hardware.Cores), resource.DecimalSI),
			Memory:       memory(b.amount(id, "memory", hardware.MemoryBytes)),
			GPU:          *resource.NewQuantity(hardware.GPUs.Min, resource.DecimalSI),
			Usable:       &usable,
			Architecture: new(b.architectureOf(id)),
			Capabilities: b.capabilitiesOf(id),
		})
	}
	if len(machineTypes) == 0 {
		return nil, errors.New("metal-api has no size that can be offered")
	}
	return machineTypes, nil
}

// amount takes what every machine of the size has at least, since cluster-autoscaler counts on it.
func (b *builder) amount(size, of string, bounds metal.Bounds) int64 {
	switch {
	case bounds.Min > 0:
		return bounds.Min
	case bounds.Max > 0:
		b.notef("size %q has no lower bound for its %s, so the upper bound is given", size, of)
	default:
		b.notef("size %q has no bounds for its %s, so 0 is given, and its pools cannot grow from zero", size, of)
	}
	return bounds.Max
}

// memory keeps the unit in which the size was most likely written, and otherwise rounds down to mebibytes.
func memory(bytes int64) resource.Quantity {
	const megabyte, mebibyte, gibibyte = 1e6, 1 << 20, 1 << 30
	if bytes%megabyte == 0 && bytes%gibibyte != 0 || bytes < mebibyte {
		return *resource.NewQuantity(bytes, resource.DecimalSI)
	}
	return *resource.NewQuantity(bytes-bytes%mebibyte, resource.BinarySI)
}
