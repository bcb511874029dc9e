package controlplane

import (
	"context"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	gardencontext "github.com/gardener/gardener/extensions/pkg/webhook/context"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane/genericmutator"
	"github.com/gardener/gardener/pkg/component/nodemanagement/machinecontrollermanager"
	appsv1 "k8s.io/api/apps/v1"
	vpaautoscalingv1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

type ensurer struct {
	genericmutator.NoopEnsurer

	options Options
}

// EnsureMachineControllerManagerDeployment adds our machine driver.
func (e *ensurer) EnsureMachineControllerManagerDeployment(ctx context.Context, gctx gardencontext.GardenContext, deployment, _ *appsv1.Deployment) error {
	cluster, err := gctx.GetCluster(ctx)
	if err != nil {
		return err
	}
	imageSet, err := e.options.Images.For(cluster.Shoot.Spec.Kubernetes.Version)
	if err != nil {
		return err
	}

	sidecar := DriverContainer(cluster.Shoot, deployment.Namespace, imageSet[images.Extension])
	sidecar.ImagePullPolicy = e.options.Pull.Policy

	pod := &deployment.Spec.Template.Spec
	// The ControlPlane puts the secret into this namespace.
	e.options.Pull.ReferToSecret(pod)
	pod.Containers = extensionswebhook.EnsureContainerWithName(pod.Containers, sidecar)
	return nil
}

// EnsureMachineControllerManagerVPA scales the machine driver too.
func (e *ensurer) EnsureMachineControllerManagerVPA(_ context.Context, _ gardencontext.GardenContext, vpa, _ *vpaautoscalingv1.VerticalPodAutoscaler) error {
	if vpa.Spec.ResourcePolicy == nil {
		vpa.Spec.ResourcePolicy = &vpaautoscalingv1.PodResourcePolicy{}
	}
	policy := vpa.Spec.ResourcePolicy
	policy.ContainerPolicies = extensionswebhook.EnsureVPAContainerResourcePolicyWithName(policy.ContainerPolicies,
		machinecontrollermanager.ProviderSidecarVPAContainerPolicy(metalv1alpha1.ExtensionName))
	return nil
}
