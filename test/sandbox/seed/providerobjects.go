package seed

import (
	"fmt"
	"maps"
	"slices"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

const (
	providerName      = "gardener-extension-provider-metal"
	providerNamespace = "extension-provider-metal"
	providerConfigDir = "/etc/" + providerName
	providerConfigKey = "config.yaml"

	providerWebhookPort = 10250
	providerMetricsPort = 8080
	providerHealthPort  = 8081
)

// providerObjects installs the provider as a Deployment, like every other program in the seed. It is a cluster admin.
func providerObjects(options ProviderOptions, config *configv1alpha1.ControllerConfiguration, gardenerVersion string) ([]client.Object, error) {
	configFile, err := providerConfigFile(config)
	if err != nil {
		return nil, err
	}
	meta := metav1.ObjectMeta{Namespace: providerNamespace, Name: providerName}
	labels := map[string]string{"app.kubernetes.io/name": providerName}

	return []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name:   providerNamespace,
			Labels: map[string]string{v1beta1constants.GardenRole: v1beta1constants.GardenRoleExtension},
		}},
		&corev1.ServiceAccount{ObjectMeta: meta},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: providerName},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: providerNamespace, Name: providerName}},
		},
		&corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{providerConfigKey: configFile}},
		&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: labels, Ports: []corev1.ServicePort{
			{Name: "webhook", Port: providerWebhookPort},
			{Name: "metrics", Port: providerMetricsPort},
			{Name: "health", Port: providerHealthPort},
		}}},
		&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					ServiceAccountName: providerName,
					Containers:         []corev1.Container{providerContainer(options, gardenerVersion)},
					Volumes: []corev1.Volume{{
						Name:         "config",
						VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: providerName}},
					}},
				},
			},
		}},
	}, nil
}

func providerContainer(options ProviderOptions, gardenerVersion string) corev1.Container {
	container := corev1.Container{
		Name:  providerName,
		Image: "sandbox.test/" + providerName,
		Args: append([]string{
			"provider",
			"--config-file=" + providerConfigDir + "/" + providerConfigKey,
			"--gardener-version=" + gardenerVersion,
			"--leader-election=true",
			"--leader-election-namespace=" + providerNamespace,
			"--heartbeat-namespace=" + providerNamespace,
			"--webhook-config-namespace=" + providerNamespace,
			fmt.Sprintf("--webhook-config-server-port=%d", providerWebhookPort),
			fmt.Sprintf("--metrics-bind-address=:%d", providerMetricsPort),
			fmt.Sprintf("--health-bind-address=:%d", providerHealthPort),
		}, options.Args...),
		VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: providerConfigDir}},
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{
			HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromInt32(providerHealthPort)},
		}},
	}
	for _, name := range slices.Sorted(maps.Keys(options.Env)) {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: options.Env[name]})
	}
	return container
}

func providerConfigFile(config *configv1alpha1.ControllerConfiguration) ([]byte, error) {
	config.SetGroupVersionKind(configv1alpha1.SchemeGroupVersion.WithKind("ControllerConfiguration"))
	if config.ClientConnection != nil {
		config.ClientConnection.Kubeconfig = "" // It could lead to a real seed.
	}
	return yaml.Marshal(config)
}
