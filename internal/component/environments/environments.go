// Package environments renders the objects of a shoot's tenant environments.
package environments

import (
	"cmp"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podsecurity "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// LabelApp holds the first part of the namespace's name.
	LabelApp = metalv1alpha1.GroupName + "/app"
	// LabelEnvironment holds the second part.
	LabelEnvironment = metalv1alpha1.GroupName + "/environment"

	labelConfined  = metalv1alpha1.GroupName + "/confined"
	labelManagedBy = "app.kubernetes.io/managed-by"

	namePrefix = "environment-"
)

// Values are what the objects depend on beside the environment.
type Values struct {
	DefaultLimits *metalv1alpha1.ContainerLimits
	DefaultQuota  corev1.ResourceList
	// ClusterNetworks are the CIDRs of the nodes, pods and Services. APIServer holds the CIDRs of the shoot's API server.
	ClusterNetworks, APIServer []string
}

// Objects returns an environment's objects in the order to apply them: the namespace, its restrictions, and then the access.
func Objects(environment metalv1alpha1.Environment, values Values) []client.Object {
	namespace := &corev1.Namespace{ObjectMeta: meta(environment, environment.Namespace())}
	namespace.Namespace = ""
	namespace.Labels[podsecurity.EnforceLevelLabel] = cmp.Or(environment.PodSecurity, string(podsecurity.LevelBaseline))
	objects := []client.Object{namespace}

	if limits := cmp.Or(environment.Limits, values.DefaultLimits); limits != nil && len(limits.DefaultRequest)+len(limits.Default)+len(limits.Max) > 0 {
		objects = append(objects, &corev1.LimitRange{
			ObjectMeta: meta(environment, namePrefix+"limits"),
			Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
				{Type: corev1.LimitTypeContainer, DefaultRequest: limits.DefaultRequest.DeepCopy(), Default: limits.Default.DeepCopy(), Max: limits.Max.DeepCopy()},
			}},
		})
	}
	quota := environment.Quota
	if quota == nil {
		quota = values.DefaultQuota
	}
	if len(quota) > 0 {
		objects = append(objects, &corev1.ResourceQuota{ObjectMeta: meta(environment, namePrefix+"quota"), Spec: corev1.ResourceQuotaSpec{Hard: quota.DeepCopy()}})
	}
	if IsConfined(environment) {
		namespace.Labels[labelConfined] = "true"
		for _, exposure := range environment.AllowedExposure {
			namespace.Labels[labelAllowing(exposure)] = "true"
		}
		objects = append(objects, networkPolicy(environment, values), firewallPolicy(environment))
	}
	for _, alias := range environment.Aliases {
		objects = append(objects, &corev1.Service{
			ObjectMeta: meta(environment, alias.Name),
			Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: alias.Host},
		})
	}
	return append(objects, access(environment)...)
}

// Orphaned returns the namespace of a removed environment. It keeps its Pod Security level, and can be listed again.
func Orphaned(live metav1.Object) *corev1.Namespace {
	labels := map[string]string{labelManagedBy: metalv1alpha1.EnvironmentsExtensionType}
	if level, ok := live.GetLabels()[podsecurity.EnforceLevelLabel]; ok {
		labels[podsecurity.EnforceLevelLabel] = level
	}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: live.GetName(), Labels: labels}}
}

// NamespaceOf returns the environment to which one of our objects belongs, if to any.
func NamespaceOf(object metav1.Object) string {
	if object.GetNamespace() == firewallv2.FirewallShootNamespace {
		return object.GetName()[min(len(namePrefix), len(object.GetName())):]
	}
	return object.GetNamespace()
}

func meta(environment metalv1alpha1.Environment, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: environment.Namespace(), Labels: map[string]string{
		labelManagedBy: metalv1alpha1.EnvironmentsExtensionType, LabelApp: environment.App, LabelEnvironment: environment.Name,
	}}
}
