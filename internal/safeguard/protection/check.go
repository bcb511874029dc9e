package protection

import (
	"context"
	"fmt"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// CheckWipe is the last check before a server is freed. Since the Machine's deletion began, a volume may have been added or a
// consent withdrawn. The reader must not have a cache.
func CheckWipe(ctx context.Context, shoot client.Reader, machine *machinev1alpha1.Machine, class *machinev1alpha1.MachineClass) error {
	if metalv1alpha1.AllowsWipe(class.Annotations) {
		return nil
	}
	volumes, seen := volumesOf(machine)
	// If the recorded volumes already forbid the wipe, the shoot is not asked. machine-controller-manager retries every few
	// seconds, and the guard updates the record as soon as there is consent.
	if len(withoutConsent(volumes)) == 0 {
		shootCtx, cancel := context.WithTimeout(ctx, shootTimeout)
		defer cancel()
		switch storage, err := readStorage(shootCtx, shoot); {
		case err == nil:
			if volumes, err = storage.on(ctx, machine); err != nil {
				return err
			}
		case !seen && BecameNode(machine):
			return fmt.Errorf("its volumes have never been checked, and the shoot cannot be asked: %w", err)
		}
	}
	if names := withoutConsent(volumes); len(names) > 0 {
		return fmt.Errorf("its disks hold %s. To allow the wipe, run in the shoot: %s", excerpt.List(names, ", "), consentCommand(machine.Name))
	}
	return nil
}
