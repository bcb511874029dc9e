package workload

import (
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podsecurity "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const nobodyUser = 65534

// NodeCritical is the priority class of what a node cannot do without.
const NodeCritical = "system-node-critical"

// ShootWorkload is a workload in the shoot.
type ShootWorkload struct {
	Name      string
	Namespace string
	// Selector is immutable on existing objects.
	Selector map[string]string
	// Labels are added to the object and its pods.
	Labels         map[string]string
	PodAnnotations map[string]string
	// UsesAPI runs the pod as the ServiceAccount called Name. Without it the pod has no token.
	UsesAPI bool
	// Checksums roll the pod when the secret with that name changes.
	Checksums map[string]string
	Pod       corev1.PodSpec
}

// Deployment returns the workload as a Deployment with one replica, which runs as an unprivileged user.
func (s ShootWorkload) Deployment() *appsv1.Deployment {
	s.Pod.SecurityContext = runAs(nobodyUser)
	deployment := newDeployment(s.Name, s.Namespace, s.Selector, 1, s.template())
	KeepSingle(deployment)
	return deployment
}

// DaemonSet returns the workload as a DaemonSet that runs on every node, whatever its taints.
func (s ShootWorkload) DaemonSet() *appsv1.DaemonSet {
	s.Pod.SecurityContext = &corev1.PodSecurityContext{SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}}
	s.Pod.Tolerations = []corev1.Toleration{
		{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
		{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
		{Operator: corev1.TolerationOpExists, Key: "CriticalAddonsOnly"},
	}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name, Namespace: s.Namespace, Labels: utils.MergeStringMaps(s.Selector, s.Labels)},
		Spec: appsv1.DaemonSetSpec{
			RevisionHistoryLimit: new(int32(revisionHistoryLimit)),
			Selector:             &metav1.LabelSelector{MatchLabels: s.Selector},
			Template:             s.template(),
		},
	}
}

func (s ShootWorkload) template() corev1.PodTemplateSpec {
	pod := s.Pod
	// Outside kube-system, gardener-resource-manager mounts no token for us.
	pod.AutomountServiceAccountToken = &s.UsesAPI
	if s.UsesAPI {
		pod.ServiceAccountName = s.Name
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: utils.MergeStringMaps(s.Selector, s.Labels), Annotations: utils.MergeStringMaps(s.PodAnnotations, checksumAnnotations(s.Checksums))},
		Spec:       pod,
	}
}

// PrivilegedNamespace returns a namespace whose pods pass Pod Security admission whatever the shoot's default level.
func PrivilegedNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{podsecurity.EnforceLevelLabel: string(podsecurity.LevelPrivileged)}}}
}

// Secret returns a secret with a fixed name. An existing one of another type is replaced, since a type cannot change.
func Secret(name, namespace string, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace, Annotations: map[string]string{resourcesv1alpha1.DeleteOnInvalidUpdate: "true"}},
		Type:       corev1.SecretTypeOpaque,
		Data:       data,
	}
}

// FieldEnv returns a variable that holds a field of the pod.
func FieldEnv(name, fieldPath string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: fieldPath}}}
}

// PlaceOnSystemPools sends each Deployment among the objects to the pools that allow system components, whatever their
// taints. Gardener does that only for pods in kube-system.
func PlaceOnSystemPools(pools []gardencorev1beta1.Worker, objects []client.Object) []client.Object {
	tolerations := gardenerutils.ExtractSystemComponentsTolerations(pools)
	// Gardener leaves tolerations with the same key in random order, which would restart the pods at each reconcile.
	slices.SortFunc(tolerations, func(a, b corev1.Toleration) int { return strings.Compare(a.String(), b.String()) })
	for _, object := range objects {
		if deployment, ok := object.(*appsv1.Deployment); ok {
			pod := &deployment.Spec.Template.Spec
			pod.Tolerations = append(pod.Tolerations, tolerations...)
			pod.NodeSelector = utils.MergeStringMaps(pod.NodeSelector, map[string]string{v1beta1constants.LabelWorkerPoolSystemComponents: "true"})
		}
	}
	return objects
}
