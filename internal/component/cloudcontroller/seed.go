// Package cloudcontroller renders metal-ccm, which gives nodes their addresses and Services their IPs.
package cloudcontroller

import (
	"fmt"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	prometheusshoot "github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/shoot"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// Name is the name of the Deployment, the Service and the ServiceAccount in the shoot.
	Name = "cloud-controller-manager"
	// ServerSecretName is the name of the serving certificate in the secrets manager.
	ServerSecretName = Name + "-server"

	port            = 10258
	portName        = "metrics"
	certificatePath = "/var/lib/" + ServerSecretName
)

// Values are what the seed objects depend on.
type Values struct {
	Shoot    *shoot.Shoot
	Image    string
	Replicas int32
	// DefaultExternalNetwork may be empty; Services must then name an IP or a pool.
	DefaultExternalNetwork string
	// SSHPublicKey is empty when SSH access is off, and machines' keys are then left alone.
	SSHPublicKey            string
	GenericKubeconfigSecret string
	ServerSecret            string
	ServerChecksum          string
	CredentialsChecksum     string
}

// SeedObjects returns what runs metal-ccm in the seed.
func SeedObjects(values Values) ([]client.Object, error) {
	deployment := workload.SeedDeployment{
		Name:      Name,
		Namespace: values.Shoot.Namespace,
		Selector:  map[string]string{v1beta1constants.LabelApp: v1beta1constants.LabelKubernetes, v1beta1constants.LabelRole: Name},
		Replicas:  values.Replicas,
		Checksums: map[string]string{v1beta1constants.SecretNameCloudProvider: values.CredentialsChecksum, ServerSecretName: values.ServerChecksum},
		Container: container(values),
		Volumes:   []corev1.Volume{workload.SecretVolume(ServerSecretName, values.ServerSecret)},
	}.Deployment()
	if err := gardenerutils.InjectGenericKubeconfig(deployment, values.GenericKubeconfigSecret, gardenerutils.SecretNamePrefixShootAccess+Name); err != nil {
		return nil, err
	}
	service, err := workload.Service(deployment, port)
	if err != nil {
		return nil, err
	}
	service.Spec.ClusterIP = corev1.ClusterIPNone
	return []client.Object{deployment, service, serviceMonitor(service), workload.DisruptionBudget(deployment), workload.Autoscaler(deployment)}, nil
}

func container(values Values) corev1.Container {
	// Each probe is a call to metal-api, and metal-ccm cannot start while that is down. So a running one is asked once a
	// minute, and is restarted only after 20 minutes. A readiness probe would add calls, and take no traffic away.
	liveness := workload.Probe(corev1.URISchemeHTTPS, port, "/healthz")
	liveness.PeriodSeconds, liveness.FailureThreshold = 60, 20
	startup := workload.Probe(corev1.URISchemeHTTPS, port, "/healthz")
	startup.PeriodSeconds, startup.FailureThreshold = 5, 60
	return corev1.Container{
		Name:          Name,
		Image:         values.Image,
		Command:       []string{"./metal-cloud-controller-manager"},
		Args:          args(values.Shoot.ControlPlane.CloudControllerManager),
		Env:           env(values),
		Ports:         []corev1.ContainerPort{{Name: portName, ContainerPort: port, Protocol: corev1.ProtocolTCP}},
		LivenessProbe: liveness,
		StartupProbe:  startup,
		Resources:     workload.Requests("20m", "64Mi"),
		VolumeMounts:  []corev1.VolumeMount{{Name: ServerSecretName, MountPath: certificatePath, ReadOnly: true}},
	}
}

func args(config *metalv1alpha1.CloudControllerManagerConfig) []string {
	args := []string{
		"--kubeconfig=" + gardenerutils.PathGenericKubeconfig,
		"--authentication-kubeconfig=" + gardenerutils.PathGenericKubeconfig,
		"--authorization-kubeconfig=" + gardenerutils.PathGenericKubeconfig,
		fmt.Sprintf("--secure-port=%d", port),
		"--tls-cert-file=" + certificatePath + "/" + secretsutils.DataKeyCertificate,
		"--tls-private-key-file=" + certificatePath + "/" + secretsutils.DataKeyPrivateKey,
		"--tls-cipher-suites=" + strings.Join(kubernetesutils.TLSCipherSuites, ","),
		"--leader-elect=true",
		"--use-service-account-credentials",
		"--concurrent-service-syncs=10",
		"--v=2",
	}
	if config != nil && len(config.FeatureGates) > 0 {
		// Gardener's function ends the list with a comma.
		args = append(args, workload.Literal(strings.TrimSuffix(kubernetesutils.FeatureGatesToCommandLineParameter(config.FeatureGates), ",")))
	}
	return args
}

func env(values Values) []corev1.EnvVar {
	loadBalancer := "metallb"
	if values.Shoot.UsesCilium() {
		loadBalancer = "cilium"
	}
	literal := func(name, value string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, Value: workload.Literal(value)}
	}
	return []corev1.EnvVar{
		literal("METAL_API_URL", values.Shoot.Installation.Endpoint),
		// The secret holds either an HMAC key or a token.
		workload.CredentialEnv("METAL_AUTH_HMAC", metalv1alpha1.SecretKeyHMAC, true),
		workload.CredentialEnv("METAL_AUTH_TOKEN", metalv1alpha1.SecretKeyToken, true),
		literal("METAL_PROJECT_ID", values.Shoot.Owner.ProjectID),
		literal("METAL_PARTITION_ID", values.Shoot.Owner.PartitionID),
		literal("METAL_CLUSTER_ID", values.Shoot.Owner.ID),
		literal(envDefaultExternalNetwork, values.DefaultExternalNetwork),
		literal("METAL_ADDITIONAL_NETWORKS", strings.Join(values.Shoot.Firewall.Networks, ",")),
		literal("METAL_SSH_PUBLICKEY", values.SSHPublicKey),
		literal("LOADBALANCER", loadBalancer),
	}
}

func serviceMonitor(service *corev1.Service) *monitoringv1.ServiceMonitor {
	endpoint := monitoringv1.Endpoint{Port: portName, Scheme: new(monitoringv1.SchemeHTTPS)}
	// Prometheus dials the pod's IP, which the certificate does not name.
	endpoint.TLSConfig = &monitoringv1.TLSConfig{SafeTLSConfig: monitoringv1.SafeTLSConfig{InsecureSkipVerify: new(true)}}
	endpoint.Authorization = &monitoringv1.SafeAuthorization{Credentials: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: prometheusshoot.AccessSecretName},
		Key:                  "token",
	}}
	endpoint.RelabelConfigs = []monitoringv1.RelabelConfig{{Action: "labelmap", Regex: "__meta_kubernetes_service_label_(.+)"}}
	return workload.ServiceMonitor(service, endpoint)
}
