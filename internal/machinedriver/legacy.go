package machinedriver

import (
	"context"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
)

// addNodeTemplates mends the classes of a shoot that was taken over. The Worker's reconcile cannot: it comes after the
// driver's start, leaves the old class of a roll alone, and does not precede a deletion.
func addNodeTemplates(ctx context.Context, seed client.Client, namespace string) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		classes := &machinev1alpha1.MachineClassList{}
		if err := seed.List(ctx, classes, client.InNamespace(namespace)); err != nil {
			return err
		}
		for _, class := range classes.Items {
			spec, err := machineclass.Decode(&class)
			// The driver refuses an unreadable class before it gets as far as the metrics.
			if class.NodeTemplate != nil || err != nil {
				continue
			}
			class.NodeTemplate = spec.NodeTemplate()
			if err := seed.Update(ctx, &class); err != nil {
				return err
			}
		}
		return nil
	})
}
