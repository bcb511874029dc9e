// Package firewallmanager renders firewall-controller-manager, which turns a FirewallDeployment into machines.
package firewallmanager

import (
	"cmp"
	"fmt"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// Name is the name of the Deployment, the Service, the ServiceAccounts and the serving certificate.
	Name = "firewall-controller-manager"

	webhookPort     = 9443
	metricsPort     = 2112
	healthPort      = 8081
	certificatePath = "/certs"
	tokenPath       = "/token"
)

// Values are what the seed objects depend on.
type Values struct {
	Shoot    *shoot.Shoot
	Image    string
	Replicas int32
	// SeedAPIURL is the seed's API server as the firewall reaches it.
	SeedAPIURL string
	// SSHKeySecret is empty when SSH access is off.
	SSHKeySecret            string
	GenericKubeconfigSecret string
	ServerSecret            string
	CABundle                []byte
	CredentialsChecksum     string
}

// SeedObjects returns what runs firewall-controller-manager in the seed.
func SeedObjects(values Values) ([]client.Object, error) {
	namespace := values.Shoot.Namespace
	deployment := workload.SeedDeployment{
		Name:        Name,
		Namespace:   namespace,
		Selector:    map[string]string{v1beta1constants.LabelApp: Name},
		Replicas:    values.Replicas,
		UsesSeedAPI: true,
		Checksums:   map[string]string{v1beta1constants.SecretNameCloudProvider: values.CredentialsChecksum},
		Container:   container(values),
		Volumes: []corev1.Volume{
			workload.SecretVolume("certs", values.ServerSecret),
			{Name: "token", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		},
	}.Deployment()
	// Its controller for the shoot takes no part in leader election, so a second replica would be active too.
	workload.KeepSingle(deployment)

	service, err := service(deployment)
	if err != nil {
		return nil, err
	}
	mutating, validating := webhookConfigurations(namespace, values.CABundle)

	return slices.Concat(seedRBAC(namespace), []client.Object{
		deployment, service, mutating, validating,
		workload.DisruptionBudget(deployment),
		workload.Autoscaler(deployment),
		workload.ServiceMonitor(service, monitoringv1.Endpoint{Port: "metrics"}, "firewall_deployment_ready_replicas", "firewall_deployment_target_replicas"),
	}), nil
}

func container(values Values) corev1.Container {
	liveness := workload.Probe(corev1.URISchemeHTTP, healthPort, "/healthz")
	liveness.InitialDelaySeconds = 15
	return corev1.Container{
		Name:  Name,
		Image: values.Image,
		Args:  args(values),
		Env:   []corev1.EnvVar{workload.CredentialEnv("METAL_AUTH_HMAC", metalv1alpha1.SecretKeyHMAC, false)},
		Ports: []corev1.ContainerPort{
			{Name: "webhooks", ContainerPort: webhookPort, Protocol: corev1.ProtocolTCP},
			{Name: "metrics", ContainerPort: metricsPort, Protocol: corev1.ProtocolTCP},
		},
		LivenessProbe:  liveness,
		ReadinessProbe: workload.Probe(corev1.URISchemeHTTP, healthPort, "/readyz"),
		Resources:      workload.Requests("20m", "50Mi"),
		VolumeMounts: []corev1.VolumeMount{
			{Name: "certs", MountPath: certificatePath, ReadOnly: true},
			{Name: "token", MountPath: tokenPath},
		},
	}
}

func args(values Values) []string {
	s := values.Shoot
	args := []string{
		"-namespace=" + s.Namespace,
		"-cluster-id=" + s.Owner.ID,
		"-metal-api-url=" + workload.Literal(s.Installation.Endpoint),
		"-seed-api-url=" + workload.Literal(values.SeedAPIURL),
		"-shoot-api-url=https://" + workload.Literal(v1beta1helper.GetAPIServerDomain(s.Domain)),
		"-internal-shoot-api-url=https://" + v1beta1constants.DeploymentNameKubeAPIServer,
		"-shoot-kubeconfig-secret-name=" + values.GenericKubeconfigSecret,
		"-shoot-token-secret-name=" + gardenerutils.SecretNamePrefixShootAccess + Name,
		"-shoot-token-path=" + tokenPath,
		// The flag must not be empty, but the secret is read only for a FirewallDeployment without a key, and ours has one.
		"-ssh-key-secret-name=" + cmp.Or(values.SSHKeySecret, v1beta1constants.SecretNameSSHKeyPair),
		"-cert-dir=" + certificatePath,
		"-enable-leader-election",
		"-log-level=info",
	}
	// The provider applies the health timeout itself. firewall-controller-manager would free a firewall that still forwards.
	if timeout := s.Firewall.FirewallCreateTimeout; timeout != nil {
		args = append(args, "-create-timeout="+timeout.Duration.String())
	}
	return args
}

func service(deployment *appsv1.Deployment) (*corev1.Service, error) {
	service, err := workload.Service(deployment, metricsPort)
	// The seed's own API server calls the webhooks, and it may run outside the seed.
	metav1.SetMetaDataAnnotation(&service.ObjectMeta, resourcesv1alpha1.NetworkingFromWorldToPorts, fmt.Sprintf(`[{"protocol":"TCP","port":%d}]`, webhookPort))
	return service, cmp.Or(err,
		gardenerutils.InjectNetworkPolicyAnnotationsForWebhookTargets(service, workload.TCP(webhookPort)...),
		gardenerutils.InjectNetworkPolicyAnnotationsForSeedScrapeTargets(service, workload.TCP(metricsPort)...),
	)
}
