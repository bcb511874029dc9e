package machines

import (
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	extensionsv1alpha1helper "github.com/gardener/gardener/pkg/api/extensions/v1alpha1/helper"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/utils/ptr"
)

// Deployment describes the pool's MachineDeployment to Gardener's generic actuator.
func (p Pool) Deployment() worker.MachineDeployment {
	deployment := worker.MachineDeployment{
		Name:                         DeploymentName(p.Worker.Namespace, p.Name),
		PoolName:                     p.Name,
		ClassName:                    p.ClassName(),
		SecretName:                   p.ClassName(),
		Minimum:                      p.Minimum,
		Maximum:                      p.Maximum,
		Priority:                     p.Priority,
		Strategy:                     p.strategy(),
		Labels:                       p.NodeLabels(),
		Annotations:                  p.nodeAnnotations(),
		Taints:                       p.Taints,
		MachineConfiguration:         genericactuator.ReadMachineConfiguration(p.WorkerPool),
		ClusterAutoscalerAnnotations: extensionsv1alpha1helper.GetMachineDeploymentClusterAutoscalerAnnotations(p.ClusterAutoscaler),
	}
	if settings := p.MachineControllerManagerSettings; settings != nil {
		deployment.AutoPreserveFailedMachineMax = ptr.Deref(settings.AutoPreserveFailedMachineMax, 0)
	}
	return deployment
}

func (p Pool) strategy() machinev1alpha1.MachineDeploymentStrategy {
	pace := machinev1alpha1.UpdateConfiguration{MaxSurge: &p.MaxSurge, MaxUnavailable: &p.MaxUnavailable}
	if !v1beta1helper.IsUpdateStrategyInPlace(p.UpdateStrategy) || p.keepsRollingStrategy() {
		return machinev1alpha1.MachineDeploymentStrategy{
			Type:          machinev1alpha1.RollingUpdateMachineDeploymentStrategyType,
			RollingUpdate: &machinev1alpha1.RollingUpdateMachineDeployment{UpdateConfiguration: pace},
		}
	}
	orchestration := machinev1alpha1.OrchestrationTypeAuto
	if v1beta1helper.IsUpdateStrategyManualInPlace(p.UpdateStrategy) {
		orchestration = machinev1alpha1.OrchestrationTypeManual
	}
	return machinev1alpha1.MachineDeploymentStrategy{
		Type:          machinev1alpha1.InPlaceUpdateMachineDeploymentStrategyType,
		InPlaceUpdate: &machinev1alpha1.InPlaceUpdateMachineDeployment{UpdateConfiguration: pace, OrchestrationType: orchestration},
	}
}
