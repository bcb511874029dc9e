package bench

import (
	"context"
	"errors"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

// fakes replace the programs that would work in one shoot's namespace.
type fakes struct {
	gardenlet   *fakeseed.Gardenlet
	controllers *fakeseed.Controllers
}

// settleFakes runs the fake controllers of those shoots for which the cache shows work. A turn for every shoot
// would cost more requests than the provider makes.
func (r *run) settleFakes(ctx context.Context) error {
	resources, pools, firewalls := &resourcesv1alpha1.ManagedResourceList{}, &machinev1alpha1.MachineDeploymentList{}, &firewallv2.FirewallDeploymentList{}
	for _, list := range []client.ObjectList{resources, pools, firewalls} {
		if err := r.seed.Cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
	}
	pending := sets.New[string]()
	for _, resource := range resources.Items {
		if resource.Status.ObservedGeneration != resource.Generation {
			pending.Insert(resource.Namespace)
		}
	}
	for _, pool := range pools.Items {
		if pool.Status.ObservedGeneration != pool.Generation || pool.Status.AvailableReplicas < pool.Spec.Replicas {
			pending.Insert(pool.Namespace)
		}
	}
	for _, deployment := range firewalls.Items {
		if deployment.Status.ReadyReplicas == 0 {
			pending.Insert(deployment.Namespace)
		}
	}
	var errs []error
	for namespace := range pending.Intersection(sets.KeySet(r.fakes)) {
		errs = append(errs, r.fakes[namespace].controllers.Settle(ctx))
	}
	return errors.Join(errs...)
}

// fillCommonShoot lets the seed's API server serve as that of every shoot.
func (r *run) fillCommonShoot(ctx context.Context) error {
	if err := seed.Create(ctx, r.seed.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metallb.Namespace}}, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metallb.Namespace, Name: metallb.HealthConfigMap}, Data: map[string]string{"configLoaded": "true", "configStale": "false"},
	}); err != nil {
		return err
	}
	for _, pool := range r.example.Shoot.Spec.Provider.Workers {
		for i := range pool.Minimum {
			if err := r.seed.Client.Create(ctx, &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(pool.Name, "-", i)},
				Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
			}); err != nil {
				return err
			}
		}
	}
	return fakeseed.CreateReadyDeployment(ctx, r.seed.Client, metallb.Namespace, metallb.ControllerName, 1)
}
