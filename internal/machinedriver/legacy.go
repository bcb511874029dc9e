package machinedriver

import (
	"context"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
)

// addNodeTemplates adds the nodeTemplate that the MachineClasses of metal-stack's extension lack, and that the machine
// controller's metrics read. The Worker's reconcile cannot do it: it runs after the driver's start, leaves the old class of a
// roll alone, and does not run before a deletion. Remove this once takeovers from that extension are no longer supported.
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
