package gardenlet

import (
	"context"
	"errors"
	"slices"
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// reminderInterval is longer than the ten seconds after which firewall-controller-manager looks at a new firewall again.
const reminderInterval = 15 * time.Second

// remindFirewallManager asks firewall-controller-manager to reconcile the objects whose status lags. When its write of a
// status meets a conflict, it tries again only after two minutes for a Firewall, and after ten for a FirewallDeployment.
func (s *Shoot) remindFirewallManager(ctx context.Context) error {
	firewalls, sets, deployments := &firewallv2.FirewallList{}, &firewallv2.FirewallSetList{}, &firewallv2.FirewallDeploymentList{}
	namespace := client.InNamespace(s.Namespace)
	errs := []error{s.seed.Client.List(ctx, firewalls, namespace), s.seed.Client.List(ctx, sets, namespace), s.seed.Client.List(ctx, deployments, namespace)}
	for _, object := range lagging(firewalls.GetItems(), sets.GetItems(), deployments.GetItems()) {
		errs = append(errs, client.IgnoreNotFound(firewallv2.AddAnnotation(ctx, s.seed.Client, object, firewallv2.ReconcileAnnotation, "true")))
	}
	return errors.Join(errs...)
}

// lagging returns nothing while a firewall is being created, because a reconcile could then create a second one.
func lagging(firewalls []*firewallv2.Firewall, sets []*firewallv2.FirewallSet, deployments []*firewallv2.FirewallDeployment) (objects []client.Object) {
	if len(firewalls) == 0 || slices.ContainsFunc(firewalls, func(firewall *firewallv2.Firewall) bool {
		return firewall.Status.MachineStatus == nil || time.Since(firewall.CreationTimestamp.Time) < reminderInterval
	}) {
		return nil
	}
	for _, firewall := range firewalls {
		if firewall.DeletionTimestamp == nil && checkFirewall(firewall) != nil {
			objects = append(objects, firewall)
		}
	}
	for _, set := range sets {
		if set.Status.ReadyReplicas != set.Spec.Replicas {
			objects = append(objects, set)
		}
	}
	for _, deployment := range deployments {
		if deployment.Status.ReadyReplicas != deployment.Spec.Replicas {
			objects = append(objects, deployment)
		}
	}
	return objects
}
