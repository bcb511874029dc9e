package healthcheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/diagnosis"
)

// inOrder runs checks side by side, and joins their verdicts in the given order. Gardener's actuator joins them as they arrive,
// so the message of a shoot with two faults would keep changing, and each change is a write to the garden.
func inOrder(checks ...seedCheck) seedCheck {
	return func(ctx context.Context, namespace string) (*result, error) {
		verdicts, errs := make([]*result, len(checks)), make([]error, len(checks))
		var running sync.WaitGroup
		for i, check := range checks {
			running.Go(func() { verdicts[i], errs[i] = check(ctx, namespace) })
		}
		running.Wait()

		joined := &result{Status: gardencorev1beta1.ConditionTrue}
		for i, verdict := range verdicts {
			if errs[i] != nil || verdict.Status == gardencorev1beta1.ConditionTrue {
				continue
			}
			joined.Detail, joined.Codes = diagnosis.Join(joined.Detail, verdict.Detail), append(joined.Codes, verdict.Codes...)
			if joined.Status != gardencorev1beta1.ConditionFalse {
				joined.Status = verdict.Status
			}
			if threshold := verdict.ProgressingThreshold; threshold != nil && (joined.ProgressingThreshold == nil || *threshold < *joined.ProgressingThreshold) {
				joined.ProgressingThreshold = threshold
			}
		}
		switch err := errors.Join(errs...); {
		case err == nil:
			return joined, nil
		case joined.Detail == "":
			return nil, err
		default:
			return nil, fmt.Errorf("%w. The other checks found: %s", err, joined.Detail)
		}
	}
}

// sortedPools lists the MachineDeployments by name. Gardener's check reports the first unhealthy one, and a cache has no order.
type sortedPools struct{ client.Client }

func (c sortedPools) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := c.Client.List(ctx, list, options...)
	if pools, isPools := list.(*machinev1alpha1.MachineDeploymentList); isPools {
		slices.SortFunc(pools.Items, func(a, b machinev1alpha1.MachineDeployment) int { return strings.Compare(a.Name, b.Name) })
	}
	return err
}
