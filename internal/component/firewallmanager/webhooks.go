package firewallmanager

import (
	"context"

	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// LabelShootNamespace on a firewall object selects the firewall-controller-manager that defaults it.
const LabelShootNamespace = "gardener-shoot-namespace"

// WebhookConfigurationName is the name of both of a shoot's webhook configurations in the seed.
func WebhookConfigurationName(namespace string) string {
	return Name + "-" + namespace
}

func webhookConfigurations(namespace string, caBundle []byte) (*admissionregistrationv1.MutatingWebhookConfiguration, *admissionregistrationv1.ValidatingWebhookConfiguration) {
	meta := metav1.ObjectMeta{Name: WebhookConfigurationName(namespace)}
	mutating := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: meta}
	validating := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta}
	ownNamespace := &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}}

	for _, kind := range []string{"firewall", "firewallset", "firewalldeployment"} {
		clientConfig := func(action string) admissionregistrationv1.WebhookClientConfig {
			return admissionregistrationv1.WebhookClientConfig{CABundle: caBundle, Service: &admissionregistrationv1.ServiceReference{
				Name:      Name,
				Namespace: namespace,
				Port:      new(int32(webhookPort)),
				Path:      new("/" + action + "-firewall-metal-stack-io-v2-" + kind),
			}}
		}
		mutating.Webhooks = append(mutating.Webhooks, admissionregistrationv1.MutatingWebhook{
			Name:         kind + ".metal-stack.io",
			ClientConfig: clientConfig("mutate"),
			Rules:        rules(kind, admissionregistrationv1.Create),
			// Defaulting writes this shoot's tokens into the object, so the label alone must not be enough.
			NamespaceSelector:       ownNamespace,
			ObjectSelector:          &metav1.LabelSelector{MatchLabels: map[string]string{LabelShootNamespace: namespace}},
			FailurePolicy:           new(admissionregistrationv1.Fail),
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		})
		validating.Webhooks = append(validating.Webhooks, admissionregistrationv1.ValidatingWebhook{
			Name:                    kind + ".metal-stack.io",
			ClientConfig:            clientConfig("validate"),
			Rules:                   rules(kind, admissionregistrationv1.Create, admissionregistrationv1.Update),
			NamespaceSelector:       ownNamespace,
			FailurePolicy:           new(admissionregistrationv1.Fail),
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		})
	}
	return mutating, validating
}

func rules(kind string, operations ...admissionregistrationv1.OperationType) []admissionregistrationv1.RuleWithOperations {
	return []admissionregistrationv1.RuleWithOperations{{
		Operations: operations,
		Rule: admissionregistrationv1.Rule{
			APIGroups:   []string{firewallv2.GroupVersion.Group},
			APIVersions: []string{firewallv2.GroupVersion.Version},
			Resources:   []string{kind + "s"},
		},
	}}
}

// DeleteWebhooks removes a shoot's webhook configurations. They do not go with its namespace, and those of a shoot that
// we never reconciled are in no ManagedResource.
func DeleteWebhooks(ctx context.Context, seed client.Writer, namespace string) error {
	meta := metav1.ObjectMeta{Name: WebhookConfigurationName(namespace)}
	return kubernetesutils.DeleteObjects(ctx, seed,
		&admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: meta},
		&admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta},
	)
}
