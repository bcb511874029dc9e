package validation

import (
	"slices"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// CheckSeedChange refuses a migration that could not end. A restore leaves the pools as they were if one is refused, which
// is no use to a shoot that needs new nodes. Gardener allows no edit and no deletion until the restore has ended.
func CheckSeedChange(object, stored *gardencorev1beta1.Shoot) (report Report) {
	phase := shoot.PhaseOf(stored)
	if stored.Spec.SeedName == nil || ptr.Equal(object.Spec.SeedName, stored.Spec.SeedName) || phase.WantsHibernation() || !machines.HasRefusedPool(stored) {
		return report
	}
	var operation string
	switch {
	case v1beta1helper.ShootHasOperationType(stored.Status.LastOperation, gardencorev1beta1.LastOperationTypeCreate):
		operation = "creation"
	case phase.WasHibernated():
		operation = "wake-up"
	case shoot.IsPreparingRotation(stored) || slices.ContainsFunc(v1beta1helper.GetShootGardenerOperations(stored.Annotations), rollsForRotation):
		operation = "credentials rotation"
	default:
		return report
	}
	report.Add(field.Forbidden(field.NewPath("spec", "seedName"), "the migration could not end, because the shoot's "+operation+" needs new nodes and a pool can get no server; "+
		"first correct or undo the pool's field that status.lastErrors names; if the Shoot confines its updates to the maintenance window, also ask for a reconcile, or for a retry if it has failed"))
	return report
}

// rollsForRotation judges an operation that gardenlet has yet to take up, which it would do in the migration.
func rollsForRotation(operation string) bool {
	return shoot.StartsRotation(operation) || strings.HasPrefix(operation, v1beta1constants.OperationRotateRolloutWorkers)
}
