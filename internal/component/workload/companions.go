package workload

import (
	"github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/shoot"
	monitoringutils "github.com/gardener/gardener/pkg/component/observability/monitoring/utils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	vpaautoscalingv1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// DisruptionBudget returns the PodDisruptionBudget of a Deployment.
func DisruptionBudget(deployment *appsv1.Deployment) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: deployment.Name, Namespace: deployment.Namespace},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MaxUnavailable:             new(intstr.FromInt32(1)),
			Selector:                   deployment.Spec.Selector,
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}

// Autoscaler returns the VerticalPodAutoscaler of a Deployment. Containers that others inject are not scaled.
func Autoscaler(deployment *appsv1.Deployment) *vpaautoscalingv1.VerticalPodAutoscaler {
	var policies []vpaautoscalingv1.ContainerResourcePolicy
	for _, container := range deployment.Spec.Template.Spec.Containers {
		policies = append(policies, vpaautoscalingv1.ContainerResourcePolicy{
			ContainerName:    container.Name,
			ControlledValues: new(vpaautoscalingv1.ContainerControlledValuesRequestsOnly),
		})
	}
	policies = append(policies, vpaautoscalingv1.ContainerResourcePolicy{
		ContainerName: vpaautoscalingv1.DefaultContainerResourcePolicy,
		Mode:          new(vpaautoscalingv1.ContainerScalingModeOff),
	})
	return &vpaautoscalingv1.VerticalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Name: deployment.Name + "-vpa", Namespace: deployment.Namespace},
		Spec: vpaautoscalingv1.VerticalPodAutoscalerSpec{
			TargetRef:      &autoscalingv1.CrossVersionObjectReference{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment", Name: deployment.Name},
			UpdatePolicy:   &vpaautoscalingv1.PodUpdatePolicy{UpdateMode: new(vpaautoscalingv1.UpdateModeInPlaceOrRecreate)},
			ResourcePolicy: &vpaautoscalingv1.PodResourcePolicy{ContainerPolicies: policies},
		},
	}
}

// Service returns a Service for all ports of a Deployment's container. The shoot's Prometheus may reach the metrics port.
func Service(deployment *appsv1.Deployment, metricsPort int32) (*corev1.Service, error) {
	selector := deployment.Spec.Selector.MatchLabels
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: deployment.Name, Namespace: deployment.Namespace, Labels: selector},
		Spec:       corev1.ServiceSpec{Selector: selector},
	}
	for _, port := range deployment.Spec.Template.Spec.Containers[0].Ports {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: port.Name, Port: port.ContainerPort, Protocol: port.Protocol})
	}
	return service, gardenerutils.InjectNetworkPolicyAnnotationsForScrapeTargets(service, TCP(metricsPort)...)
}

// ServiceMonitor makes the shoot's Prometheus scrape an endpoint of a Service. If metrics are named, it keeps only those.
func ServiceMonitor(service *corev1.Service, endpoint monitoringv1.Endpoint, metrics ...string) *monitoringv1.ServiceMonitor {
	if len(metrics) > 0 {
		endpoint.MetricRelabelConfigs = monitoringutils.StandardMetricRelabelConfig(metrics...)
	}
	return &monitoringv1.ServiceMonitor{
		ObjectMeta: monitoringutils.ConfigObjectMeta(service.Name, service.Namespace, shoot.Label),
		Spec: monitoringv1.ServiceMonitorSpec{
			Selector:  metav1.LabelSelector{MatchLabels: service.Labels},
			Endpoints: []monitoringv1.Endpoint{endpoint},
		},
	}
}

// Objects converts objects of one kind for a list of mixed kinds.
func Objects[T client.Object](typed []T) []client.Object {
	objects := make([]client.Object, 0, len(typed))
	for _, object := range typed {
		objects = append(objects, object)
	}
	return objects
}
