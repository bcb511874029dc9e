package protection

import (
	"context"
	"slices"
	"strconv"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationWithdrawn on a MachineDeployment holds the first generation of the Shoot whose consent counts again. Two copies
// of a consent outlast its withdrawal, and the annotation overrules both: the Cluster's Shoot until gardenlet's operation
// ends, and the node template until the Worker is reconciled.
const annotationWithdrawn = metalv1alpha1.GroupName + "/consent-withdrawn"

// IsWithdrawn reports whether a consent in the MachineDeployment's node template is void.
func (s Settings) IsWithdrawn(deployment *machinev1alpha1.MachineDeployment) bool {
	return deployment.Annotations[annotationWithdrawn] != "" || s.pool(deployment.Name) != nil && !s.poolConsents(deployment.Name)
}

// NewerWithdraws reports whether Newer has taken back a consent of the Shoot or of a pool that it still has.
func (s Settings) NewerWithdraws() bool {
	newest := s.newest()
	return metalv1alpha1.AllowsWipe(s.Shoot.Annotations) && !metalv1alpha1.AllowsWipe(newest.Shoot.Annotations) ||
		slices.ContainsFunc(newest.Shoot.Spec.Provider.Workers, func(pool gardencorev1beta1.Worker) bool {
			return s.poolConsents(s.Namespace+"-"+pool.Name) && !metalv1alpha1.AllowsWipe(pool.Annotations)
		})
}

func withdrawnAt(deployment *machinev1alpha1.MachineDeployment) int64 {
	generation, _ := strconv.ParseInt(deployment.Annotations[annotationWithdrawn], 10, 64) // None is 0.
	return generation
}

func templateConsents(deployment *machinev1alpha1.MachineDeployment) bool {
	return metalv1alpha1.AllowsWipe(deployment.Spec.Template.Spec.NodeTemplateSpec.Annotations)
}

func (s Settings) recordWithdrawal(ctx context.Context, seed client.Client, deployment *machinev1alpha1.MachineDeployment) error {
	before := deployment.DeepCopy()
	// The template loses the consent too: a migration drops annotationWithdrawn, and the pool's annotation on a Node hides the owner's.
	if annotate(&deployment.ObjectMeta, annotationWithdrawn, s.withdrawal(deployment)); s.IsWithdrawn(deployment) {
		delete(deployment.Spec.Template.Spec.NodeTemplateSpec.Annotations, metalv1alpha1.AnnotationAllowWipe)
	}
	if equality.Semantic.DeepEqual(before, deployment) {
		return nil
	}
	return seed.Patch(ctx, deployment, client.MergeFrom(before))
}

// withdrawal returns the value that annotationWithdrawn should have. It stays until the pool itself consents.
func (s Settings) withdrawal(deployment *machinev1alpha1.MachineDeployment) string {
	newest, stored := s.newest(), deployment.Annotations[annotationWithdrawn]
	// The removal of a pool withdraws nothing.
	if newest.pool(deployment.Name) == nil && s.poolConsents(deployment.Name) {
		newest = s
	}
	switch name := deployment.Name; {
	case newest.poolConsents(name) && (newest.Shoot == s.Newer || newest.Shoot.Generation >= withdrawnAt(deployment)):
		return ""
	case newest.Shoot.Generation < withdrawnAt(deployment):
		return stored
	case s.poolConsents(name), s.consents(deployment) && !newest.consents(deployment):
		// An edit that is confined to the maintenance window does not raise the generation.
		return strconv.FormatInt(max(newest.Shoot.Generation, s.Shoot.Generation+1), 10)
	case stored == "" && newest.pool(name) != nil && templateConsents(deployment):
		return strconv.FormatInt(s.Shoot.Generation, 10)
	default:
		return stored
	}
}
