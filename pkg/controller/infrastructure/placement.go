package infrastructure

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// These annotations on the Infrastructure say where the shoot's resources are. They are written before the first
// allocation. After an edit of the Shoot, a deletion would otherwise search elsewhere, find nothing, and succeed.
const (
	annotationProject   = metalv1alpha1.GroupName + "/project"
	annotationPartition = metalv1alpha1.GroupName + "/partition"
)

func recordedPlacement(infrastructure *extensionsv1alpha1.Infrastructure) (project, partition string, recorded bool) {
	project, partition = infrastructure.Annotations[annotationProject], infrastructure.Annotations[annotationPartition]
	return project, partition, project != "" && partition != ""
}

func (a *actuator) recordPlacement(ctx context.Context, infrastructure *extensionsv1alpha1.Infrastructure, cluster metal.Cluster) error {
	if _, _, recorded := recordedPlacement(infrastructure); recorded {
		return nil
	}
	patch := client.MergeFrom(infrastructure.DeepCopy())
	metav1.SetMetaDataAnnotation(&infrastructure.ObjectMeta, annotationProject, cluster.ProjectID)
	metav1.SetMetaDataAnnotation(&infrastructure.ObjectMeta, annotationPartition, cluster.PartitionID)
	if err := a.seed.Patch(ctx, infrastructure, patch); err != nil {
		return fmt.Errorf("recording the project and partition: %w", err)
	}
	return nil
}

// shootToReconcile refuses a shoot that has moved.
func shootToReconcile(cluster *extensionscontroller.Cluster, infrastructure *extensionsv1alpha1.Infrastructure) (*shoot.Shoot, error) {
	s, err := shoot.ForInfrastructure(cluster, infrastructure)
	if err != nil {
		return nil, err
	}
	if project, partition, recorded := recordedPlacement(infrastructure); recorded && (project != s.Cluster.ProjectID || partition != s.Cluster.PartitionID) {
		return nil, errorcode.Configurationf("%s: projectID and partitionID cannot change; set them back to %q and %q", shoot.InfrastructureConfigPath, project, partition)
	}
	return s, nil
}

// shootToDelete returns the shoot as it was allocated, since it can no longer be edited. It is nil if its configuration
// never let anything be allocated.
func shootToDelete(cluster *extensionscontroller.Cluster, infrastructure *extensionsv1alpha1.Infrastructure) (*shoot.Shoot, error) {
	if project, partition, recorded := recordedPlacement(infrastructure); recorded {
		return shoot.At(cluster, project, partition)
	}
	s, err := shoot.ForInfrastructure(cluster, infrastructure)
	if errorcode.IsConfiguration(err) && infrastructure.Status.NodesCIDR == nil {
		return nil, nil
	}
	return s, err
}
