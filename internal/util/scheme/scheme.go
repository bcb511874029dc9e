// Package scheme knows every kind that the extension reads or writes.
package scheme

import (
	druidcorev1alpha1 "github.com/gardener/etcd-druid/api/core/v1alpha1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	monitoringv1alpha1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	vpaautoscalingv1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	kubernetesscheme "k8s.io/client-go/kubernetes/scheme"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
)

// New returns a scheme for seeds and shoots that is the caller's own.
func New() *runtime.Scheme {
	return build(
		kubernetesscheme.AddToScheme,
		apiextensionsv1.AddToScheme,
		extensionsv1alpha1.AddToScheme,
		resourcesv1alpha1.AddToScheme,
		machinev1alpha1.AddToScheme,
		monitoringv1.AddToScheme,
		monitoringv1alpha1.AddToScheme,
		vpaautoscalingv1.AddToScheme,
		druidcorev1alpha1.AddToScheme,
		firewallv2.AddToScheme,
		firewallv1.AddToScheme,
		durosv1.AddToScheme,
	)
}

// NewForGarden is New for the garden.
func NewForGarden() *runtime.Scheme {
	return build(kubernetesscheme.AddToScheme, gardencorev1beta1.AddToScheme, securityv1alpha1.AddToScheme)
}

func build(groups ...func(*runtime.Scheme) error) *runtime.Scheme {
	builder := runtime.NewSchemeBuilder(groups...)
	scheme := runtime.NewScheme()
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}
