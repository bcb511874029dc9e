// Package controlplane adapts what gardenlet deploys for a shoot to metal-stack.
package controlplane

import (
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane/genericmutator"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/resourcemanager/controller/garbagecollector/references"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	vpaautoscalingv1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// WebhookName is the name of the webhook for the objects that Gardener labels for it.
	WebhookName = controlplane.WebhookName
	// ResourceManagerWebhookName is the name of the webhook for the resource manager's ConfigMap, which lacks that label.
	ResourceManagerWebhookName = WebhookName + "-resource-manager"
)

// Options configure the webhook.
type Options struct {
	Images images.Vector
	Pull   workload.Pull
}

// New returns the webhook for Deployments, VerticalPodAutoscalers and OperatingSystemConfigs.
func New(mgr manager.Manager, options Options) (*extensionswebhook.Webhook, error) {
	generic := genericmutator.NewMutator(mgr, &ensurer{options: options}, nil, nil, nil, mgr.GetLogger().WithName(WebhookName))

	return controlplane.New(mgr, controlplane.Args{
		Kind:     controlplane.KindShoot,
		Provider: metalv1alpha1.ProviderType,
		Types: []extensionswebhook.Type{
			{Obj: &appsv1.Deployment{}},
			{Obj: &vpaautoscalingv1.VerticalPodAutoscaler{}},
			{Obj: &extensionsv1alpha1.OperatingSystemConfig{}},
		},
		Mutator:        mutator{generic: generic, seed: mgr.GetClient()},
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{v1beta1constants.LabelExtensionProviderMutatedByControlplaneWebhook: "true"}},
	})
}

// NewForResourceManager returns the webhook for the resource manager's ConfigMap.
func NewForResourceManager(mgr manager.Manager) (*extensionswebhook.Webhook, error) {
	webhook, err := controlplane.New(mgr, controlplane.Args{
		Kind:           controlplane.KindShoot,
		Provider:       metalv1alpha1.ProviderType,
		Types:          []extensionswebhook.Type{{Obj: &corev1.ConfigMap{}}},
		Mutator:        resourceManagerMutator{},
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{references.LabelKeyGarbageCollectable: references.LabelValueGarbageCollectable}},
	})
	if err != nil {
		return nil, err
	}
	webhook.Name, webhook.Path = ResourceManagerWebhookName, ResourceManagerWebhookName
	return webhook, nil
}
