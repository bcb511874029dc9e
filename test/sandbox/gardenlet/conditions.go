package gardenlet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// Conditions returns the health conditions that the provider reports on the shoot's resources. Like gardenlet, it keeps
// of each type one that is not true, if there is any.
func (s *Shoot) Conditions(ctx context.Context) ([]gardencorev1beta1.Condition, error) {
	controlPlane, worker, extensions := &extensionsv1alpha1.ControlPlane{}, &extensionsv1alpha1.Worker{}, &extensionsv1alpha1.ExtensionList{}
	err := errors.Join(s.seed.Client.Get(ctx, s.key(s.Name), controlPlane), s.seed.Client.Get(ctx, s.key(s.Name), worker),
		s.seed.Client.List(ctx, extensions, client.InNamespace(s.Namespace)))
	conditions := slices.Concat(controlPlane.Status.Conditions, worker.Status.Conditions)
	for _, extension := range extensions.Items {
		conditions = append(conditions, extension.Status.Conditions...)
	}
	return worstOfEachType(conditions), err
}

// WaitForConditions returns when each of the provider's health conditions is true. It runs after Reconcile.
func (s *Shoot) WaitForConditions(ctx context.Context) error {
	var flow []steps.Step
	for _, kind := range []gardencorev1beta1.ConditionType{
		gardencorev1beta1.ShootControlPlaneHealthy, gardencorev1beta1.ShootSystemComponentsHealthy, gardencorev1beta1.ShootEveryNodeReady,
	} {
		flow = append(flow, steps.Step{
			Name: fmt.Sprintf("Health: %s turns True", kind),
			Do:   func(ctx context.Context) error { return s.waitForCondition(ctx, kind) },
		})
	}
	return s.runSteps(ctx, flow...)
}

func (s *Shoot) waitForCondition(ctx context.Context, kind gardencorev1beta1.ConditionType) error {
	var nudged time.Time
	return steps.WaitFor(ctx, "condition "+string(kind), func(ctx context.Context) error {
		conditions, err := s.Conditions(ctx)
		if err != nil {
			return err
		}
		condition := v1beta1helper.GetCondition(conditions, kind)
		if condition != nil && condition.Status == gardencorev1beta1.ConditionTrue {
			return nil
		}
		// Any change of the Cluster makes the provider check at once, and not only after its sync period.
		if time.Since(nudged) > time.Second {
			nudged = time.Now()
			if err := s.recordSuccess(ctx); err != nil {
				return err
			}
		}
		if condition == nil {
			return errors.New("it is not reported")
		}
		return fmt.Errorf("it is %s: %s", condition.Status, condition.Message)
	})
}

func worstOfEachType(conditions []gardencorev1beta1.Condition) []gardencorev1beta1.Condition {
	var merged []gardencorev1beta1.Condition
	for _, condition := range conditions {
		i := slices.IndexFunc(merged, func(other gardencorev1beta1.Condition) bool { return other.Type == condition.Type })
		if i < 0 {
			merged = append(merged, condition)
		} else if merged[i].Status == gardencorev1beta1.ConditionTrue {
			merged[i] = condition
		}
	}
	return merged
}
