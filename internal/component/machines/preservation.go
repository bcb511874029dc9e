package machines

import (
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

// DescribePreserved is the predicate of a sentence about a failed Machine that machine-controller-manager preserves. It does not
// promise an end for one with volumes: that cannot be deleted at its expiry, so its pool may preserve it again.
func DescribePreserved(machine *machinev1alpha1.Machine) string {
	text := "has failed, and is preserved until " + machine.Status.CurrentStatus.PreserveExpiryTime.UTC().Format(time.RFC3339)
	if volumes := protection.ProtectedVolumes(machine); len(volumes) > 0 {
		text += ", and stays beyond that until there is consent to wipe " + excerpt.List(volumes, ", ") +
			" (`" + protection.Hold{Machine: machine}.Command() + "`)"
	}
	return text
}
