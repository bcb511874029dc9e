package gardenlet

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// Reconcile creates the shoot or brings it up to date, and returns when its nodes and its firewall are ready.
//
// An error that an extension reports with a code that Gardener does not retry ends the flow at once, and
// v1beta1helper.ExtractErrorCodes finds the codes in it. After any failure the flow can be run again.
func (s *Shoot) Reconcile(ctx context.Context) error {
	if err := s.run(ctx, s.reconcileOperation(),
		steps.Step{Name: "Infrastructure: node network and egress IPs", Do: s.reconcileInfrastructureIfDue},
		steps.Step{Name: "Start the shoot's etcd, kube-apiserver and kube-controller-manager", Do: s.startCluster},
		steps.Step{Name: "Start the shoot's gardener-resource-manager", Do: s.deployResourceManager},
		steps.Step{Name: "ControlPlane: metal-ccm and firewall-controller-manager", Do: s.reconcileControlPlane},
		steps.Step{Name: "OperatingSystemConfigs: user data", Do: s.reconcileOperatingSystemConfigs},
		steps.Step{Name: "Start machine-controller-manager with our driver", Do: s.deployMachineControllerManager},
		steps.Step{Name: "Worker: firewall and machines", Do: s.reconcileWorker},
		steps.Step{Name: "Wait until firewall, nodes and workloads are healthy", Do: s.waitUntilHealthy},
	); err != nil {
		return err
	}
	return s.recordSuccess(ctx)
}

// Delete deletes the shoot, however far it got, and returns when its namespace is gone.
func (s *Shoot) Delete(ctx context.Context) error {
	if gone, err := s.isGone(ctx); gone || err != nil {
		return err
	}
	return s.run(ctx, gardencorev1beta1.LastOperationTypeDelete,
		steps.Step{Name: "Tell the ControlPlane of the deletion", Do: s.reconcileControlPlaneForDeletion},
		steps.Step{Name: "Delete the Worker: machines, then the firewall", Do: s.deleteWorker},
		steps.Step{Name: "Delete machine-controller-manager and Gardener's shoot resources", Do: s.deleteGardenerResources},
		steps.Step{Name: "Delete the ControlPlane", Do: s.deleteControlPlane},
		steps.Step{Name: "Stop the shoot's control plane", Do: s.stopCluster},
		steps.Step{Name: "Delete the Infrastructure", Do: s.deleteInfrastructure},
		steps.Step{Name: "Delete the shoot's namespace in the seed", Do: s.deleteNamespace},
	)
}

// ReconcileInfrastructure requests a reconcile of the Infrastructure alone, as Gardener's maintenance does. It needs
// no API server of the shoot's own.
func (s *Shoot) ReconcileInfrastructure(ctx context.Context) error {
	return s.run(ctx, s.reconcileOperation(), steps.Step{Name: "Infrastructure: node network and egress IPs", Do: s.reconcileInfrastructure})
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
		flow[i].Subject = s.Name
	}
	return s.seed.Options.Steps.Run(ctx, flow...)
}

// reconcileOperation is Create until a whole flow has succeeded.
func (s *Shoot) reconcileOperation() gardencorev1beta1.LastOperationType {
	last := s.manifests.Shoot.Status.LastOperation
	if last == nil || (last.Type == gardencorev1beta1.LastOperationTypeCreate && last.State != gardencorev1beta1.LastOperationStateSucceeded) {
		return gardencorev1beta1.LastOperationTypeCreate
	}
	return gardencorev1beta1.LastOperationTypeReconcile
}
