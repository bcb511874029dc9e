package shoot

import (
	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// These annotations on the Infrastructure say where the shoot's resources are. They are written before the first
// allocation. After an edit of the Shoot, a deletion would otherwise search elsewhere, find nothing, and succeed.
const (
	annotationProject   = metalv1alpha1.GroupName + "/project"
	annotationPartition = metalv1alpha1.GroupName + "/partition"
)

// RecordedPlacement returns the project and partition in which the shoot's resources were allocated.
func RecordedPlacement(infrastructure *extensionsv1alpha1.Infrastructure) (project, partition string, recorded bool) {
	project, partition = infrastructure.Annotations[annotationProject], infrastructure.Annotations[annotationPartition]
	return project, partition, project != "" && partition != ""
}

// RecordPlacement notes the shoot's project and partition on its Infrastructure.
func (s *Shoot) RecordPlacement(infrastructure *extensionsv1alpha1.Infrastructure) {
	metav1.SetMetaDataAnnotation(&infrastructure.ObjectMeta, annotationProject, s.Owner.ProjectID)
	metav1.SetMetaDataAnnotation(&infrastructure.ObjectMeta, annotationPartition, s.Owner.PartitionID)
}

// CheckPlacement fails if the shoot has been edited to another project or partition than the recorded one.
func (s *Shoot) CheckPlacement(infrastructure *extensionsv1alpha1.Infrastructure) error {
	if project, partition, recorded := RecordedPlacement(infrastructure); recorded && (project != s.Owner.ProjectID || partition != s.Owner.PartitionID) {
		return errorcode.Configurationf("%s: projectID and partitionID cannot change; set them back to %q and %q", InfrastructureConfigPath, project, partition)
	}
	return nil
}

// MayHoldResources reports whether metal-api has ever accepted the shoot's project and partition.
func MayHoldResources(infrastructure *extensionsv1alpha1.Infrastructure) bool {
	_, _, recorded := RecordedPlacement(infrastructure)
	return recorded || infrastructure.Status.NodesCIDR != nil
}

// AsAllocated resolves a shoot for its deletion, in the project and partition of its resources. The Shoot can no longer
// be corrected then. It returns nil if the configuration never let anything be allocated.
func AsAllocated(cluster *extensionscontroller.Cluster, infrastructure *extensionsv1alpha1.Infrastructure) (*Shoot, error) {
	if project, partition, recorded := RecordedPlacement(infrastructure); recorded {
		return At(cluster, project, partition)
	}
	s, err := ForInfrastructure(cluster, infrastructure)
	if errorcode.IsConfiguration(err) && infrastructure.Status.NodesCIDR == nil {
		return nil, nil
	}
	return s, err
}
