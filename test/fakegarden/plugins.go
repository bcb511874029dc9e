// Package fakegarden lets tests of admission do without a garden. It has their manifests, and completes them as
// gardener-apiserver would.
package fakegarden

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	shootregistry "github.com/gardener/gardener/pkg/apiserver/registry/core/shoot"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
)

// PrepareForUpdate does what gardener-apiserver does between the mutating and the validating webhooks. It raises the
// generation if the update starts a reconcile, and removes the operation that asked for it.
func PrepareForUpdate(shoot, stored *gardencorev1beta1.Shoot) {
	internal := apiserver.Internal(shoot)
	utilruntime.Must(apiserver.Check(func() field.ErrorList {
		shootregistry.NewStrategy(0).PrepareForUpdate(context.Background(), internal, apiserver.Internal(stored))
		return nil
	}).ToAggregate())
	*shoot = gardencorev1beta1.Shoot{TypeMeta: shoot.TypeMeta}
	utilruntime.Must(gardencorev1beta1.Convert_core_Shoot_To_v1beta1_Shoot(internal, shoot, nil))
}
