package machines

import (
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
)

// DescribePreserved is the predicate of a sentence about a failed Machine that machine-controller-manager preserves.
func DescribePreserved(machine *machinev1alpha1.Machine) string {
	return "has failed, and is preserved until " + machine.Status.CurrentStatus.PreserveExpiryTime.UTC().Format(time.RFC3339)
}
