package shoot

import (
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// Phase is where a shoot stands with hibernation, and whether it is being deleted or migrated.
//
//	spec.hibernation.enabled  status.hibernated  WantsHibernation  IsHibernated  IsHibernatedOrWaking
//	false                     false              no                no            no     running
//	true                      false              yes               no            yes    going into hibernation
//	true                      true               yes               yes           yes    hibernated
//	false                     true               no                no            yes    waking up
//
// A deletion or a migration can start in any of these rows.
type Phase struct {
	wantsHibernation, statusHibernated, deletingOrMigrating bool
}

// PhaseOf returns the Shoot's phase. A Cluster resource may lack its Shoot, which then counts as running.
func PhaseOf(shoot *gardencorev1beta1.Shoot) Phase {
	if shoot == nil {
		return Phase{}
	}
	last := shoot.Status.LastOperation
	return Phase{
		wantsHibernation:    v1beta1helper.HibernationIsEnabled(shoot),
		statusHibernated:    shoot.Status.IsHibernated,
		deletingOrMigrating: shoot.DeletionTimestamp != nil || (last != nil && last.Type == gardencorev1beta1.LastOperationTypeMigrate),
	}
}

// WantsHibernation reports whether the Shoot's spec enables hibernation.
func (p Phase) WantsHibernation() bool { return p.wantsHibernation }

// IsHibernated reports whether the hibernation is wanted and complete.
func (p Phase) IsHibernated() bool { return p.wantsHibernation && p.statusHibernated }

// WasHibernated reports whether the last completed reconcile left the shoot hibernated. It may be waking up now.
func (p Phase) WasHibernated() bool { return p.statusHibernated }

// IsHibernatedOrWaking holds from the start of a hibernation to the end of the wake-up.
func (p Phase) IsHibernatedOrWaking() bool { return p.wantsHibernation || p.statusHibernated }

// IsDeletingOrMigrating reports whether the shoot is being removed from this seed. It cannot be edited meanwhile.
func (p Phase) IsDeletingOrMigrating() bool { return p.deletingOrMigrating }

// IsShuttingDown reports whether the control plane in this seed is stopped or about to stop, for whichever reason.
// The shoot's API server may be gone then.
func (p Phase) IsShuttingDown() bool { return p.wantsHibernation || p.deletingOrMigrating }

// IsMigrating holds in both seeds, from the start of a control plane migration to the end of the restore.
func IsMigrating(object *gardencorev1beta1.Shoot) bool {
	last := object.Status.LastOperation
	return v1beta1helper.ShouldPrepareShootForMigration(object) || v1beta1helper.ShootHasOperationType(last, gardencorev1beta1.LastOperationTypeMigrate) ||
		(v1beta1helper.ShootHasOperationType(last, gardencorev1beta1.LastOperationTypeRestore) && last.State != gardencorev1beta1.LastOperationStateSucceeded)
}
