package gardenlet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const explainTimeout = 5 * time.Second

// waitUntilHealthy waits for the pods, ManagedResources, firewalls and Machines. gardenlet's own flow does not do so.
func (s *Shoot) waitUntilHealthy(ctx context.Context) error {
	reminded := time.Now()
	return steps.WaitFor(ctx, "the shoot to be healthy", func(ctx context.Context) error {
		err := errors.Join(s.checkSeedSide(ctx, s.seed.Cache), s.checkFirewallDeployments(ctx), s.retryMonitors(ctx))
		if err != nil && time.Since(reminded) > reminderInterval {
			reminded = time.Now()
			return errors.Join(err, s.remindFirewallManager(ctx))
		}
		return err
	})
}

// retryMonitors makes firewall-controller-manager write a monitor again after a failed attempt, which it would repeat
// only after two minutes. Any change of a Firewall's annotations starts a reconcile. The Firewall must be ready, because
// firewall-controller-manager could allocate a second server for one that it has created only seconds ago.
func (s *Shoot) retryMonitors(ctx context.Context) error {
	const annotation = "sandbox.test/monitor-failed-at"
	firewalls := &firewallv2.FirewallList{}
	errs := []error{s.seed.Cache.List(ctx, firewalls, client.InNamespace(s.Namespace))}
	for _, firewall := range firewalls.Items {
		ready, monitor := firewall.Status.Conditions.Get(firewallv2.FirewallReady), firewall.Status.Conditions.Get(firewallv2.FirewallMonitorDeployed)
		if ready == nil || ready.Status != firewallv2.ConditionTrue || monitor == nil || monitor.Status == firewallv2.ConditionTrue {
			continue
		}
		if failedAt := monitor.LastUpdateTime.UTC().Format(time.RFC3339); firewall.Annotations[annotation] != failedAt {
			patch := client.MergeFrom(firewall.DeepCopy())
			metav1.SetMetaDataAnnotation(&firewall.ObjectMeta, annotation, failedAt)
			errs = append(errs, s.seed.Client.Patch(ctx, &firewall, patch))
		}
	}
	return errors.Join(errs...)
}

// explain adds to a failed flow's error whatever else is wrong in the namespace, since the cause often lies there.
func (s *Shoot) explain(ctx context.Context, failure error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return failure
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), explainTimeout)
	defer cancel()

	problems := s.checkSeedSide(ctx, s.seed.Client)
	if problems == nil {
		return failure
	}
	var additions string
	for problem := range strings.SplitSeq(problems.Error(), "\n") {
		if !strings.Contains(failure.Error(), problem) {
			additions += "\n  " + problem
		}
	}
	if additions == "" {
		return failure
	}
	return fmt.Errorf("%w\nAlso in %s:%s", failure, s.Namespace, additions)
}

// checkSeedSide returns one line for each object in the shoot's namespace that is not as it should be.
func (s *Shoot) checkSeedSide(ctx context.Context, reader client.Reader) error {
	var (
		deployments = &appsv1.DeploymentList{}
		podList     = &corev1.PodList{}
		resources   = &resourcesv1alpha1.ManagedResourceList{}
		firewalls   = &firewallv2.FirewallList{}
		machines    = &machinev1alpha1.MachineList{}
		problems    []error
	)
	for _, list := range []client.ObjectList{deployments, podList, resources, firewalls, machines} {
		problems = append(problems, reader.List(ctx, list, client.InNamespace(s.Namespace)))
	}

	for _, deployment := range deployments.Items {
		problems = append(problems, pods.CheckCreation(&deployment))
	}
	for _, pod := range podList.Items {
		problems = append(problems, pods.Check(&pod))
	}
	for _, resource := range resources.Items {
		if err := health.CheckManagedResource(&resource); err != nil {
			problems = append(problems, fmt.Errorf("ManagedResource %s: %w", resource.Name, err))
		}
	}
	for _, firewall := range firewalls.Items {
		problems = append(problems, checkFirewall(&firewall))
	}
	for _, machine := range machines.Items {
		if phase := machine.Status.CurrentStatus.Phase; phase != machinev1alpha1.MachineRunning {
			problems = append(problems, fmt.Errorf("machine %s is in phase %q: %s", machine.Name, phase, machine.Status.LastOperation.Description))
		}
	}
	return errors.Join(problems...)
}

func checkFirewall(firewall *firewallv2.Firewall) error {
	if firewall.DeletionTimestamp != nil {
		return fmt.Errorf("firewall %s is being deleted", firewall.Name)
	}
	for _, kind := range []firewallv2.ConditionType{
		firewallv2.FirewallCreated, firewallv2.FirewallMonitorDeployed, firewallv2.FirewallControllerConnected, firewallv2.FirewallReady,
	} {
		switch condition := firewall.Status.Conditions.Get(kind); {
		case condition == nil:
			return fmt.Errorf("firewall %s has no condition %s yet", firewall.Name, kind)
		case condition.Status != firewallv2.ConditionTrue:
			return fmt.Errorf("firewall %s: %s", firewall.Name, condition.Message)
		}
	}
	return nil
}

// checkFirewallDeployments fails during a roll too, when the old firewall is still there beside the new.
func (s *Shoot) checkFirewallDeployments(ctx context.Context) error {
	deployments, firewalls := &firewallv2.FirewallDeploymentList{}, &firewallv2.FirewallList{}
	namespace := client.InNamespace(s.Namespace)
	if err := errors.Join(s.seed.Cache.List(ctx, deployments, namespace), s.seed.Cache.List(ctx, firewalls, namespace)); err != nil {
		return err
	}
	wanted, ready := 0, 0
	for _, deployment := range deployments.Items {
		wanted, ready = wanted+deployment.Spec.Replicas, ready+deployment.Status.ReadyReplicas
	}
	if wanted == 0 || ready != wanted || len(firewalls.Items) != wanted {
		return fmt.Errorf("%d firewalls are wanted, %d exist, and %d of the latest set are ready", wanted, len(firewalls.Items), ready)
	}
	return nil
}
