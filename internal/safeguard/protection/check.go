package protection

import (
	"context"
	"fmt"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// CheckWipe is the last line before a server is freed. A volume may have come, or a consent gone, since the Machine's
// deletion began. The reader must not have a cache.
func CheckWipe(ctx context.Context, shoot client.Reader, machine *machinev1alpha1.Machine, class *machinev1alpha1.MachineClass) error {
	if metalv1alpha1.AllowsWipe(class.Annotations) {
		return nil
	}
	volumes, seen := volumesOf(machine)
	// The manager asks every few seconds, and the guard lifts the mark as soon as there is consent.
	if len(withoutConsent(volumes)) == 0 {
		look, cancel := context.WithTimeout(ctx, lookTimeout)
		defer cancel()
		switch storage, err := readStorage(look, shoot); {
		case err == nil:
			if volumes, err = storage.on(ctx, machine); err != nil {
				return err
			}
		case !seen && becameNode(machine):
			return fmt.Errorf("its volumes have never been checked, and the shoot cannot be asked: %w", err)
		}
	}
	if names := withoutConsent(volumes); len(names) > 0 {
		return fmt.Errorf("its disks hold %s. To allow the wipe, run in the shoot: %s", excerpt.List(names, ", "), consentCommand(machine.Name))
	}
	return nil
}
