package machinedriver

import (
	"context"
	"encoding/json"

	machineclient "github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned/typed/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machineclass"
)

// addNodeTemplates mends the classes of a shoot that was taken over. The Worker's reconcile cannot: it comes after the
// driver's start, leaves the old class of a roll alone, and does not precede a deletion.
func addNodeTemplates(ctx context.Context, config *rest.Config, namespace string) error {
	seed, err := machineclient.NewForConfig(config)
	if err != nil {
		return err
	}
	classes := seed.MachineClasses(namespace)
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		list, err := classes.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, class := range list.Items {
			var spec machineclass.ProviderSpec
			// The driver refuses an unreadable class before it gets as far as the metrics.
			if class.NodeTemplate != nil || json.Unmarshal(class.ProviderSpec.Raw, &spec) != nil {
				continue
			}
			class.NodeTemplate = spec.NodeTemplate()
			if _, err := classes.Update(ctx, &class, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}
