package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

// standIn answers for the resource manager, and for each shoot's managers of machines and firewalls.
func (r *run) standIn(ctx context.Context) error {
	resources, pools, firewalls := &resourcesv1alpha1.ManagedResourceList{}, &machinev1alpha1.MachineDeploymentList{}, &firewallv2.FirewallDeploymentList{}
	for _, list := range []client.ObjectList{resources, pools, firewalls} {
		if err := r.seed.Cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
	}
	var errs []error
	for _, resource := range resources.Items {
		if resource.Status.ObservedGeneration != resource.Generation {
			errs = append(errs, r.applyResource(ctx, resource.DeepCopy()))
		}
	}
	for _, pool := range pools.Items {
		if pool.Status.ObservedGeneration != pool.Generation {
			errs = append(errs, r.runPool(ctx, pool.DeepCopy()))
		}
	}
	for _, deployment := range firewalls.Items {
		if deployment.Status.TargetReplicas == 0 {
			errs = append(errs, r.runFirewall(ctx, deployment.DeepCopy()))
		}
	}
	return errors.Join(errs...)
}

func (r *run) applyResource(ctx context.Context, resource *resourcesv1alpha1.ManagedResource) error {
	resource.Status = resourcesv1alpha1.ManagedResourceStatus{ObservedGeneration: resource.Generation}
	for kind, status := range map[gardencorev1beta1.ConditionType]gardencorev1beta1.ConditionStatus{
		resourcesv1alpha1.ResourcesApplied:     gardencorev1beta1.ConditionTrue,
		resourcesv1alpha1.ResourcesHealthy:     gardencorev1beta1.ConditionTrue,
		resourcesv1alpha1.ResourcesProgressing: gardencorev1beta1.ConditionFalse,
	} {
		resource.Status.Conditions = append(resource.Status.Conditions, gardencorev1beta1.Condition{Type: kind, Status: status, LastTransitionTime: metav1.Now(), LastUpdateTime: metav1.Now()})
	}
	return r.seed.Client.Status().Update(ctx, resource)
}

func (r *run) runPool(ctx context.Context, pool *machinev1alpha1.MachineDeployment) error {
	template, replicas := pool.Spec.Template, pool.Spec.Replicas
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: pool.Namespace, Name: name, Labels: template.Labels}
	}
	if err := seed.Create(ctx, r.seed.Client, &machinev1alpha1.MachineSet{
		ObjectMeta: named(pool.Name), Spec: machinev1alpha1.MachineSetSpec{Replicas: replicas, Template: template},
	}); err != nil {
		return err
	}
	for i := range replicas {
		machine := &machinev1alpha1.Machine{ObjectMeta: named(fmt.Sprint(pool.Name, "-", i)), Spec: template.Spec}
		if err := r.createWithStatus(ctx, machine, func() { machine.Status.CurrentStatus.Phase = machinev1alpha1.MachineRunning }); err != nil {
			return err
		}
	}
	pool.Status = machinev1alpha1.MachineDeploymentStatus{
		ObservedGeneration: pool.Generation, Replicas: replicas, UpdatedReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas,
		Conditions: []machinev1alpha1.MachineDeploymentCondition{{Type: machinev1alpha1.MachineDeploymentAvailable, Status: machinev1alpha1.ConditionTrue}},
	}
	return r.seed.Client.Status().Update(ctx, pool)
}

func (r *run) runFirewall(ctx context.Context, deployment *firewallv2.FirewallDeployment) error {
	// About the size of the real user data, with its certificates and tokens.
	deployment.Spec.Template.Spec.Userdata = strings.Repeat("u", 8<<10)
	fw := &firewallv2.Firewall{ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: "firewall"}, Spec: deployment.Spec.Template.Spec}
	if err := r.createWithStatus(ctx, fw, func() {
		fw.Status.Phase = firewallv2.FirewallPhaseRunning
		fw.Status.FirewallNetworks = []firewallv2.FirewallNetwork{{
			NetworkID: new("internet"), NetworkType: new("external"), IPs: []string{"192.0.2.1"}, ASN: new(int64(1)), Nat: new(true), Vrf: new(int64(1)),
		}}
		for _, kind := range []firewallv2.ConditionType{
			firewallv2.FirewallCreated, firewallv2.FirewallReady, firewallv2.FirewallControllerConnected,
			firewallv2.FirewallControllerSeedConnected, firewallv2.FirewallDistanceConfigured, firewallv2.FirewallProvisioned,
		} {
			fw.Status.Conditions.Set(firewallv2.NewCondition(kind, firewallv2.ConditionTrue, "StandIn", ""))
		}
	}); err != nil {
		return err
	}
	if err := r.seed.Client.Update(ctx, deployment); err != nil {
		return err
	}
	deployment.Status = firewallv2.FirewallDeploymentStatus{TargetReplicas: 1, ReadyReplicas: 1, Conditions: firewallv2.Conditions{}}
	return r.seed.Client.Status().Update(ctx, deployment)
}

// fillCommonShoot lets the seed's API server stand in for that of every shoot.
func (r *run) fillCommonShoot(ctx context.Context) error {
	if err := seed.Create(ctx, r.seed.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metallb.Namespace}}, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metallb.Namespace, Name: metallb.HealthConfigMap}, Data: map[string]string{"configLoaded": "true", "configStale": "false"},
	}); err != nil {
		return err
	}
	for _, pool := range r.example.Shoot.Spec.Provider.Workers {
		for i := range pool.Minimum {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(pool.Name, "-", i)}}
			if err := r.createWithStatus(ctx, node, func() {
				node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			}); err != nil {
				return err
			}
		}
	}
	return r.addReadyDeployment(ctx, metallb.Namespace, metallb.ControllerName)
}

func (r *run) addReadyDeployment(ctx context.Context, namespace, name string) error {
	labels := map[string]string{v1beta1constants.LabelApp: name}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "sandbox.test/placeholder"}}}},
	}}
	return r.createWithStatus(ctx, deployment, func() {
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1,
			Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}},
		}
	})
}

// createWithStatus leaves an object alone that exists, as after a look at a stale cache.
func (r *run) createWithStatus(ctx context.Context, object client.Object, setStatus func()) error {
	if err := r.seed.Client.Create(ctx, object); err != nil {
		return client.IgnoreAlreadyExists(err)
	}
	setStatus()
	return r.seed.Client.Status().Update(ctx, object)
}
