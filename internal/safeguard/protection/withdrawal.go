package protection

import (
	"strconv"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationWithdrawn on a MachineDeployment holds the generation of the Shoot that has withdrawn its consent. Two copies
// of the consent outlast a withdrawal, and the annotation overrules both: the Cluster's Shoot until gardenlet's operation
// ends, and the node template until the Worker is reconciled.
const annotationWithdrawn = metalv1alpha1.GroupName + "/consent-withdrawn"

func withdrawnAt(deployment *machinev1alpha1.MachineDeployment) int64 {
	generation, _ := strconv.ParseInt(deployment.Annotations[annotationWithdrawn], 10, 64) // None is 0.
	return generation
}

func templateConsents(deployment *machinev1alpha1.MachineDeployment) bool {
	return metalv1alpha1.AllowsWipe(deployment.Spec.Template.Spec.NodeTemplateSpec.Annotations)
}

// withdrawal returns the value that annotationWithdrawn should have. It stays until the pool itself consents.
func (s Settings) withdrawal(deployment *machinev1alpha1.MachineDeployment) string {
	newest, stored := s.newest(), deployment.Annotations[annotationWithdrawn]
	switch pool := newest.pool(deployment.Name); {
	case newest.Shoot.Generation < withdrawnAt(deployment):
		return stored
	case s.consents(deployment) && !newest.consents(deployment):
		return strconv.FormatInt(newest.Shoot.Generation, 10)
	case pool != nil && metalv1alpha1.AllowsWipe(pool.Annotations):
		return ""
	case stored == "" && pool != nil && templateConsents(deployment):
		return strconv.FormatInt(s.Shoot.Generation, 10)
	default:
		return stored
	}
}
