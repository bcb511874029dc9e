package garden

import (
	"fmt"
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	admissionName    = "gardener-extension-admission-metal"
	runtimeNamespace = v1beta1constants.GardenNamespace
	// ownerNamespace, in the garden, owns the webhook configurations.
	ownerNamespace = "extension-provider-metal"

	admissionServicePort = 443
	admissionWebhookPort = 10250
	admissionHealthPort  = 8081
)

func admissionGardenAccount() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "extension-admission-provider-metal"}}
}

// admissionGardenObjects grant what admission needs in the garden, and no more.
func admissionGardenObjects() []client.Object {
	account, meta := admissionGardenAccount(), metav1.ObjectMeta{Name: admissionName}
	configurations := []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"}
	ownConfigurations := rule(admissionregistrationv1.GroupName, configurations, "patch", "update")
	ownConfigurations.ResourceNames = []string{admissionName}

	return []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ownerNamespace}},
		account,
		&rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
			rule(gardencorev1beta1.GroupName, []string{"cloudprofiles", "namespacedcloudprofiles"}, "get", "list", "watch"),
			rule(gardencorev1beta1.GroupName, []string{"shoots"}, "list"),
			rule(corev1.GroupName, []string{"secrets"}, "get"),
			// Gardener's library reads the owner namespace and the configurations through a cache.
			rule(corev1.GroupName, []string{"namespaces"}, "get", "list", "watch"),
			rule(admissionregistrationv1.GroupName, configurations, "create", "get", "list", "watch"),
			ownConfigurations,
		}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: meta,
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: admissionName},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
		},
	}
}

// admissionRuntimeObjects run admission in the runtime cluster, where it keeps its certificates and its Lease.
func admissionRuntimeObjects(options AdmissionOptions, gardenKubeconfig []byte) []client.Object {
	meta := metav1.ObjectMeta{Namespace: runtimeNamespace, Name: admissionName}
	labels := map[string]string{"app.kubernetes.io/name": admissionName}

	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: meta},
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
			rule(corev1.GroupName, []string{"secrets"}, "create", "get", "list", "watch", "patch", "update", "delete"),
			rule(coordinationv1.GroupName, []string{"leases"}, "create", "get", "update"),
			rule(corev1.GroupName, []string{"events"}, "create", "patch"),
			rule(eventsv1.GroupName, []string{"events"}, "create", "patch"),
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: meta,
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: admissionName},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: runtimeNamespace, Name: admissionName}},
		},
		&corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{secretsutils.DataKeyKubeconfig: gardenKubeconfig}},
		&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
			Selector: labels,
			Ports:    []corev1.ServicePort{{Port: admissionServicePort, TargetPort: intstr.FromInt32(admissionWebhookPort)}},
		}},
		&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					ServiceAccountName: admissionName,
					Containers:         []corev1.Container{admissionContainer(options)},
					Volumes: []corev1.Volume{{
						Name:         "garden-kubeconfig",
						VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: admissionName}},
					}},
				},
			},
		}},
	}
}

func admissionContainer(options AdmissionOptions) corev1.Container {
	container := corev1.Container{
		Name:  admissionName,
		Image: "sandbox.test/gardener-extension-provider-metal",
		Args: append([]string{
			"admission",
			"--webhook-config-mode=url",
			"--webhook-config-url=" + admissionName + "." + runtimeNamespace,
			"--webhook-config-owner-namespace=" + ownerNamespace,
			fmt.Sprintf("--webhook-config-server-port=%d", admissionWebhookPort),
			fmt.Sprintf("--health-bind-address=:%d", admissionHealthPort),
		}, options.Args...),
		VolumeMounts: []corev1.VolumeMount{{Name: "garden-kubeconfig", MountPath: gardenerutils.VolumeMountPathGenericGardenKubeconfig}},
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{
			HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromInt32(admissionHealthPort)},
		}},
	}
	env := map[string]string{
		"GARDEN_KUBECONFIG":         gardenerutils.PathGenericGardenKubeconfig,
		"SOURCE_CLUSTER":            "enabled",
		"LEADER_ELECTION_NAMESPACE": runtimeNamespace,
		"WEBHOOK_CONFIG_NAMESPACE":  runtimeNamespace,
	}
	maps.Copy(env, options.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: env[name]})
	}
	return container
}

func rule(group string, resources []string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: verbs}
}
