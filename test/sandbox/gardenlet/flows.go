package gardenlet

import (
	"context"
	"fmt"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// Reconcile creates the shoot, brings it up to date, hibernates it, wakes it up, or restores it after MoveTo. It returns
// when the nodes and the firewall are ready, or when no pod of a hibernated shoot is left.
//
// An error that an extension reports with a code that Gardener does not retry ends the flow at once, and
// v1beta1helper.ExtractErrorCodes finds the codes in it. After any failure the flow can be run again.
func (s *Shoot) Reconcile(ctx context.Context) error {
	hibernates := v1beta1helper.HibernationIsEnabled(s.manifests.Shoot)
	flow := []steps.Step{{Name: "Infrastructure: node network and egress IPs", Do: s.reconcileInfrastructureIfDue}}
	if !hibernates {
		flow = append(flow, s.reconcileExtensions(gardencorev1beta1.BeforeKubeAPIServer)...)
	}
	if !s.staysHibernated() {
		flow = append(flow,
			steps.Step{Name: "Start the shoot's etcd, kube-apiserver and kube-controller-manager", Do: s.startCluster},
			steps.Step{Name: "Start the shoot's gardener-resource-manager", Do: s.deployResourceManager},
		)
	}
	flow = append(flow,
		steps.Step{Name: "ControlPlane: metal-ccm and firewall-controller-manager", Do: s.reconcileControlPlane},
		steps.Step{Name: "OperatingSystemConfigs: user data", Do: s.reconcileOperatingSystemConfigs},
		steps.Step{Name: "Start machine-controller-manager with our driver", Do: s.deployMachineControllerManager},
		steps.Step{Name: "Worker: firewall and machines", Do: s.reconcileWorker},
	)
	flow = append(flow, s.reconcileExtensions(gardencorev1beta1.AfterWorker)...)
	if hibernates {
		flow = slices.Concat(flow, []steps.Step{{Name: "Hibernate the shoot's control plane", Do: s.hibernateControlPlane}},
			s.reconcileExtensions(gardencorev1beta1.BeforeKubeAPIServer), s.deleteStaleExtensions(),
			[]steps.Step{{Name: "Wait until no pod is left", Do: s.waitUntilNoPods}})
	} else {
		flow = slices.Concat(flow, s.deleteStaleExtensions(), []steps.Step{{Name: "Wait until firewall, nodes and workloads are healthy", Do: s.waitUntilHealthy}})
	}
	if err := s.run(ctx, s.reconcileOperation(), flow...); err != nil {
		return err
	}

	// Only a flow with the API server has asked for all secrets that are still needed.
	if !hibernates {
		if err := s.secrets.Cleanup(ctx); err != nil {
			return err
		}
	}
	if err := s.amend(ctx, func(shoot *gardencorev1beta1.Shoot) {
		shoot.Status.IsHibernated = hibernates
		finishRotationPhase(shoot)
	}); err != nil {
		return err
	}
	return s.recordSuccess(ctx)
}

// Delete deletes the shoot, however far it got, and returns when its namespace is gone. With the annotation
// confirmation.gardener.cloud/force-deletion it does so by force.
func (s *Shoot) Delete(ctx context.Context) error {
	if gone, err := s.isGone(ctx); gone || err != nil {
		return err
	}
	if v1beta1helper.ShootNeedsForceDeletion(s.manifests.Shoot) {
		return s.forceDelete(ctx)
	}
	var redeploy []steps.Step
	if s.hasExtensions {
		redeploy = []steps.Step{{Name: "Deploy the shoot's kube-apiserver for the deletion", Do: s.wakeForRemoval}}
	}
	return s.run(ctx, gardencorev1beta1.LastOperationTypeDelete, s.withWakeUp(slices.Concat(redeploy,
		[]steps.Step{
			{Name: "Tell the ControlPlane of the deletion", Do: s.reconcileControlPlaneForDeletion},
			{Name: "Delete the Worker: machines, then the firewall", Do: s.deleteWorker},
			{Name: "Delete machine-controller-manager and Gardener's shoot resources", Do: s.deleteGardenerResources},
		},
		s.deleteExtensions(gardencorev1beta1.BeforeKubeAPIServer),
		[]steps.Step{
			{Name: "Delete the ControlPlane", Do: s.deleteControlPlane},
			{Name: "Stop the shoot's control plane", Do: s.stopCluster},
		},
		s.deleteExtensions(gardencorev1beta1.AfterKubeAPIServer),
		[]steps.Step{
			{Name: "Delete the Infrastructure", Do: s.deleteInfrastructure},
			{Name: "Delete the shoot's namespace in the seed", Do: s.deleteNamespace},
		},
	))...)
}

func (s *Shoot) withWakeUp(flow []steps.Step) []steps.Step {
	if shoot := s.manifests.Shoot; !shoot.Status.IsHibernated && !v1beta1helper.HibernationIsEnabled(shoot) {
		return flow
	}
	return slices.Insert(flow, 0, steps.Step{Name: "Wake the shoot's kube-apiserver and gardener-resource-manager", Do: s.wakeForRemoval})
}

// ReconcileInfrastructure requests a reconcile of the Infrastructure alone, as Gardener's maintenance does. It needs
// no API server of the shoot's own.
func (s *Shoot) ReconcileInfrastructure(ctx context.Context) error {
	return s.run(ctx, s.reconcileOperation(), steps.Step{Name: "Infrastructure: node network and egress IPs", Do: s.reconcileInfrastructure})
}

// ReconcileOperatingSystemConfigs writes those alone. It needs no API server of the shoot's own.
func (s *Shoot) ReconcileOperatingSystemConfigs(ctx context.Context) error {
	return s.run(ctx, s.reconcileOperation(), steps.Step{Name: "OperatingSystemConfigs: user data", Do: s.reconcileOperatingSystemConfigs})
}

// DeleteInfrastructure deletes the Infrastructure alone.
func (s *Shoot) DeleteInfrastructure(ctx context.Context) error {
	return s.run(ctx, gardencorev1beta1.LastOperationTypeDelete, steps.Step{Name: "Delete the Infrastructure", Do: s.deleteInfrastructure})
}

func (s *Shoot) run(ctx context.Context, operation gardencorev1beta1.LastOperationType, flow ...steps.Step) error {
	prepare := steps.Step{
		Name: "Update the Cluster resource and the secrets",
		Do:   func(ctx context.Context) error { return s.prepare(ctx, operation) },
	}
	flow = append([]steps.Step{prepare}, flow...)
	for i, step := range flow {
		if s.onStep != nil {
			if err := s.onStep(ctx, step.Name, int32(100*i/len(flow))); err != nil {
				return fmt.Errorf("reporting to the garden: %w", err)
			}
		}
		if err := s.runSteps(ctx, step); err != nil {
			return s.explain(ctx, err)
		}
	}
	return nil
}

// runSteps prints the shoot's name with each step, since the flows of several shoots can run at once.
func (s *Shoot) runSteps(ctx context.Context, flow ...steps.Step) error {
	for i := range flow {
		flow[i].Subject, flow[i].Do = s.Name, retrying(flow[i].Do)
	}
	return s.seed.Options.Steps.Run(ctx, flow...)
}

// reconcileOperation is Create or Restore until a whole flow of that type has succeeded.
func (s *Shoot) reconcileOperation() gardencorev1beta1.LastOperationType {
	return v1beta1helper.ComputeOperationType(metav1.ObjectMeta{}, s.manifests.Shoot.Status.LastOperation)
}
