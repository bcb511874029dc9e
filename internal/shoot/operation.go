package shoot

import (
	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// IsLeaving reports whether the shoot is being deleted or moved to another seed. It cannot be edited meanwhile.
func IsLeaving(cluster *extensionscontroller.Cluster) bool {
	if cluster.Shoot == nil {
		return false
	}
	last := cluster.Shoot.Status.LastOperation
	return cluster.Shoot.DeletionTimestamp != nil || (last != nil && last.Type == gardencorev1beta1.LastOperationTypeMigrate)
}

// IsAsleep also holds on the way into hibernation and out of it.
func IsAsleep(cluster *extensionscontroller.Cluster) bool {
	return cluster.Shoot != nil && (extensionscontroller.IsHibernationEnabled(cluster) || cluster.Shoot.Status.IsHibernated)
}
