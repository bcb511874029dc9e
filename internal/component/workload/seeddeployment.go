// Package workload holds what the components have in common, most of it from Gardener's component checklist.
package workload

import (
	"maps"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// distrolessUser is the "nonroot" user of distroless images.
const distrolessUser = 65532

// SeedDeployment is a controller that runs in a shoot's namespace in the seed.
type SeedDeployment struct {
	Name      string
	Namespace string
	// Selector is immutable on existing Deployments.
	Selector map[string]string
	Replicas int32
	// UsesSeedAPI runs the pod as the ServiceAccount called Name. Without it the pod has no token for the seed.
	UsesSeedAPI bool
	// PublicOnly is for a pod that dials what a tenant names. It reaches neither private networks nor the API server.
	PublicOnly bool
	// Checksums roll the pod when the secret with that name changes.
	Checksums map[string]string
	Container corev1.Container
	Volumes   []corev1.Volume
}

// Deployment returns the controller's Deployment.
func (c SeedDeployment) Deployment() *appsv1.Deployment {
	role := map[string]string{v1beta1constants.GardenRole: v1beta1constants.GardenRoleControlPlane}
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Annotations: checksumAnnotations(c.Checksums), Labels: utils.MergeStringMaps(c.Selector, role, c.networkLabels())},
		Spec: corev1.PodSpec{
			PriorityClassName: v1beta1constants.PriorityClassNameShootControlPlane300,
			SecurityContext:   runAs(distrolessUser),
			Containers:        []corev1.Container{c.Container},
			Volumes:           c.Volumes,
		},
	}
	pod.Spec.Containers[0].SecurityContext = Confined()
	if c.UsesSeedAPI {
		pod.Spec.ServiceAccountName = c.Name
	} else {
		pod.Spec.AutomountServiceAccountToken = new(false)
	}

	deployment := newDeployment(c.Name, c.Namespace, c.Selector, c.Replicas, pod)
	maps.Copy(deployment.Labels, role)
	return deployment
}

func newDeployment(name, namespace string, selector map[string]string, replicas int32, pod corev1.PodTemplateSpec) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace, Labels: utils.MergeStringMaps(selector, map[string]string{
			resourcesv1alpha1.HighAvailabilityConfigType: resourcesv1alpha1.HighAvailabilityConfigTypeController,
		})},
		Spec: appsv1.DeploymentSpec{
			Replicas:             &replicas,
			RevisionHistoryLimit: new(int32(revisionHistoryLimit)),
			Selector:             &metav1.LabelSelector{MatchLabels: selector},
			Template:             pod,
		},
	}
}

// KeepSingle stops Gardener from adding a replica for high availability.
func KeepSingle(deployment *appsv1.Deployment) {
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, resourcesv1alpha1.HighAvailabilityConfigReplicas, "1")
}

func (c SeedDeployment) networkLabels() map[string]string {
	labels := map[string]string{
		v1beta1constants.LabelNetworkPolicyToDNS:            v1beta1constants.LabelNetworkPolicyAllowed,
		v1beta1constants.LabelNetworkPolicyToPublicNetworks: v1beta1constants.LabelNetworkPolicyAllowed,
	}
	if !c.PublicOnly {
		labels[v1beta1constants.LabelNetworkPolicyToPrivateNetworks] = v1beta1constants.LabelNetworkPolicyAllowed
		labels[gardenerutils.NetworkPolicyLabel(v1beta1constants.DeploymentNameKubeAPIServer, 443)] = v1beta1constants.LabelNetworkPolicyAllowed
	}
	if c.UsesSeedAPI {
		labels[v1beta1constants.LabelNetworkPolicyToRuntimeAPIServer] = v1beta1constants.LabelNetworkPolicyAllowed
	}
	return labels
}

// CredentialEnv returns a variable that holds a key of the shoot's credentials secret.
func CredentialEnv(name, key string, optional bool) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: v1beta1constants.SecretNameCloudProvider},
		Key:                  key,
		Optional:             &optional,
	}}}
}

// Literal keeps the kubelet from expanding "$(NAME)" in an argument or a variable, where it could name a credential.
func Literal(text string) string {
	return strings.ReplaceAll(text, "$", "$$")
}
