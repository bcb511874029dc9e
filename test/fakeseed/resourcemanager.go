package fakeseed

import (
	"context"
	"errors"
	"fmt"

	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

const resourceFinalizer = "resources.gardener.cloud/gardener-resource-manager"

// resourceManager fakes gardener-resource-manager. It reports every ManagedResource as healthy, but applies only the
// objects that the Worker looks for.
type resourceManager struct {
	client client.Client
	// migrating is true while the shoot must keep its objects.
	migrating bool
	applied   []client.Object
}

func (m *resourceManager) turn(ctx context.Context) error {
	resources, err := List[*resourcesv1alpha1.ManagedResource](ctx, m.client, &resourcesv1alpha1.ManagedResourceList{})
	if err != nil {
		return err
	}
	return lists.Each(resources, func(resource *resourcesv1alpha1.ManagedResource) error {
		switch {
		case isDeleted(resource):
			return errors.Join(m.remove(ctx, resource), removeFinalizer(ctx, m.client, resource, resourceFinalizer))
		case resource.Status.ObservedGeneration != resource.Generation:
			return errors.Join(m.apply(ctx, resource), addFinalizer(ctx, m.client, resource, resourceFinalizer), m.reportHealthy(ctx, resource))
		default:
			return nil
		}
	})
}

func (m *resourceManager) apply(ctx context.Context, resource *resourcesv1alpha1.ManagedResource) error {
	if resource.Name != genericactuator.ControlPlaneSeedChartResourceName || m.applied != nil {
		return nil
	}
	objects, err := managedresources.GetObjects(ctx, m.client, resource.Namespace, resource.Name)
	if err != nil {
		return err
	}
	return lists.Each(objects, func(object client.Object) error {
		switch object := object.(type) {
		case *admissionregistrationv1.MutatingWebhookConfiguration:
			object.Webhooks = nil // Nothing serves them.
		case *admissionregistrationv1.ValidatingWebhookConfiguration:
			object.Webhooks = nil
		case *appsv1.Deployment:
			if object.Name != firewallmanager.Name {
				return nil
			}
			m.applied = append(m.applied, object)
			return startDeployment(ctx, m.client, object)
		default:
			return nil
		}
		m.applied = append(m.applied, object)
		return m.client.Create(ctx, object)
	})
}

// CreateReadyDeployment creates a Deployment with a placeholder's image, and reports its replicas as available.
func CreateReadyDeployment(ctx context.Context, c client.Client, namespace, name string, replicas int32) error {
	labels := map[string]string{v1beta1constants.LabelRole: name}
	return startDeployment(ctx, c, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "sandbox.test/placeholder"}}},
		}},
	})
}

func startDeployment(ctx context.Context, c client.Client, deployment *appsv1.Deployment) error {
	if err := c.Create(ctx, deployment); err != nil {
		return err
	}
	replicas := *deployment.Spec.Replicas
	deployment.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation, Replicas: replicas, UpdatedReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas,
		Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}},
	}
	return c.Status().Update(ctx, deployment)
}

func (m *resourceManager) remove(ctx context.Context, resource *resourcesv1alpha1.ManagedResource) error {
	switch {
	case resource.Name == genericactuator.ControlPlaneSeedChartResourceName:
		return deleteAll(ctx, m.client, m.applied)
	case m.migrating && resource.Name != genericactuator.ShootWebhooksResourceName && !ptr.Deref(resource.Spec.KeepObjects, false):
		return fmt.Errorf("the migration has deleted the objects of %s from the shoot", resource.Name)
	default:
		return nil
	}
}

func (m *resourceManager) reportHealthy(ctx context.Context, resource *resourcesv1alpha1.ManagedResource) error {
	condition := func(conditionType gardencorev1beta1.ConditionType, status gardencorev1beta1.ConditionStatus) gardencorev1beta1.Condition {
		return gardencorev1beta1.Condition{Type: conditionType, Status: status, LastTransitionTime: metav1.Now(), LastUpdateTime: metav1.Now()}
	}
	resource.Status = resourcesv1alpha1.ManagedResourceStatus{ObservedGeneration: resource.Generation, Conditions: []gardencorev1beta1.Condition{
		condition(resourcesv1alpha1.ResourcesApplied, gardencorev1beta1.ConditionTrue),
		condition(resourcesv1alpha1.ResourcesHealthy, gardencorev1beta1.ConditionTrue),
		condition(resourcesv1alpha1.ResourcesProgressing, gardencorev1beta1.ConditionFalse),
	}}
	return m.client.Status().Update(ctx, resource)
}
