package firewallmanager

import (
	"context"

	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// DeleteWebhooks removes a shoot's webhook configurations. They do not go with its namespace, and those of a shoot that
// we never reconciled are in no ManagedResource.
func DeleteWebhooks(ctx context.Context, seed client.Writer, namespace string) error {
	meta := metav1.ObjectMeta{Name: WebhookConfigurationName(namespace)}
	return kubernetesutils.DeleteObjects(ctx, seed,
		&admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: meta},
		&admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta},
	)
}
