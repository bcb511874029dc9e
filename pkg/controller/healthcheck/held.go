package healthcheck

import (
	"context"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// heldNodes finds the protected nodes that wait for consent.
type heldNodes struct {
	seed     client.Reader
	recorder events.EventRecorder
	config   configv1alpha1.WipeProtection
}

func (h heldNodes) find(ctx context.Context, namespace string) (protection.Holds, error) {
	// Decoding the Shoot costs more than all else, and most shoots have no protected node.
	if some, err := protection.AnyNeedsConsent(ctx, h.seed, namespace); !some {
		return nil, err
	}
	shoot, err := extensionscontroller.GetShoot(ctx, h.seed, namespace)
	if err != nil || shoot == nil {
		return nil, client.IgnoreNotFound(err)
	}
	return protection.NewSettings(shoot, namespace, h.config).Held(ctx, h.seed)
}

// check reports the causes that arise without a reconcile. The other causes appear in the Worker's error, and are no fault of a node.
func (h heldNodes) check(ctx context.Context, namespace string) (*result, error) {
	holds, err := h.find(ctx, namespace)
	if err != nil {
		return nil, err
	}
	holds = slices.DeleteFunc(holds, func(hold protection.Hold) bool {
		return slices.Contains([]protection.Cause{protection.Roll, protection.PoolRemoval, protection.Hibernation}, hold.Cause)
	})
	if len(holds) == 0 {
		return healthy()
	}
	holds.Record(h.recorder)
	return &result{
		Status: gardencorev1beta1.ConditionFalse, Detail: holds.String(),
		Codes: []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorRetryableConfigurationProblem},
	}, nil
}
