package healthcheck

import (
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/namedcache"
)

// newCachingClient watches what the checks read in every round. Asking for it would use up the rate limit of a large seed.
func newCachingClient(mgr manager.Manager) (client.Client, error) {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
	return namedcache.New(mgr, dropUnchecked,
		&appsv1.Deployment{ObjectMeta: named(cloudcontroller.Name)},
		&appsv1.Deployment{ObjectMeta: named(firewallmanager.Name)},
		&appsv1.Deployment{ObjectMeta: named(duros.Name)},
		&appsv1.Deployment{ObjectMeta: named(audit.Name)},
		&resourcesv1alpha1.ManagedResource{ObjectMeta: named(genericactuator.ControlPlaneShootChartResourceName)},
		&resourcesv1alpha1.ManagedResource{ObjectMeta: named(genericactuator.StorageClassesChartResourceName)},
		&corev1.Secret{ObjectMeta: named(v1beta1constants.SecretNameGardenerInternal)},
	)
}

// dropUnchecked removes the large parts that no check reads.
func dropUnchecked(cached any) (any, error) {
	switch object := cached.(type) {
	case *appsv1.Deployment:
		object.Spec.Template = corev1.PodTemplateSpec{}
	case *resourcesv1alpha1.ManagedResource:
		object.Status.Resources = nil
	}
	if object, ok := cached.(client.Object); ok {
		object.SetManagedFields(nil)
	}
	return cached, nil
}
