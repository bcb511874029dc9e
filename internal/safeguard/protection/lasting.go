package protection

import (
	"slices"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// IsLastingOldSet reports whether a set is an older one of the deployment whose nodes can stay for long, because they are
// updated in place or one of them is protected.
func IsLastingOldSet(deployment *machinev1alpha1.MachineDeployment, set *machinev1alpha1.MachineSet, machines []machinev1alpha1.Machine) bool {
	g := group{deployment: deployment, set: set}
	if deploymentOf(set) != deployment.Name || !g.isOutdated() {
		return false
	}
	return !g.isReplaced() || slices.ContainsFunc(machines, func(machine machinev1alpha1.Machine) bool {
		return stateOf(&machine) == Protected && metav1.IsControlledBy(&machine, set)
	})
}
