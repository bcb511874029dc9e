// Package audit renders a shoot's audit forwarder for the seed, and points the shoot's API server at it.
package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strconv"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/monitoring"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// Name is that of the forwarder's Deployment, Service and ManagedResource.
	Name = "metal-audit-forwarder"

	defaultReplicas = 2
	filesPath       = "/etc/audit-forwarder"
	configKey       = "config.json"
	containerName   = "audit-forwarder"
	metricsPortName = "metrics"
)

// Values are what the objects depend on.
type Values struct {
	Namespace string
	Image     string
	Config    metalv1alpha1.AuditConfig
	// Credentials are by the name of the output.
	Credentials  map[string]Credentials
	Certificates workload.Secrets
	// Hibernated scales the forwarder to zero.
	Hibernated bool
	// EgressCIDRs are what the operator allows beside the public networks.
	EgressCIDRs []string
}

// Objects returns the forwarder, and the secret with which the API server reaches it.
func Objects(values Values) ([]client.Object, error) {
	files, err := forwarderFiles(values)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := webhookKubeconfig(values)
	if err != nil {
		return nil, err
	}
	deployment := deployment(values, utils.ComputeSecretChecksum(files))
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, modeAnnotation, string(cmp.Or(values.Config.WebhookMode, metalv1alpha1.AuditModeBatch)))
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, checksumAnnotation, utils.ComputeSHA256Hex(kubeconfig))

	service, err := service(deployment)
	if err != nil {
		return nil, err
	}
	objects := []client.Object{
		workload.Secret(Name, values.Namespace, files),
		workload.Secret(webhookName, values.Namespace, map[string][]byte{kubeconfigKey: kubeconfig}),
		deployment, service, workload.DisruptionBudget(deployment), workload.Autoscaler(deployment),
		workload.ServiceMonitor(service, monitoringv1.Endpoint{Port: metricsPortName}, auditforwarder.MetricsPrefix+".+"),
	}
	objects = append(objects, monitoring.AuditObjects(Name, values.Namespace)...)
	if len(values.EgressCIDRs) > 0 {
		objects = append(objects, workload.EgressPolicy(Name+"-to-outputs", values.Namespace, service.Spec.Selector,
			networkingv1.NetworkPolicyEgressRule{To: workload.Addresses(values.EgressCIDRs...)}))
	}
	return objects, nil
}

// service also admits the provider's pods, whose health check asks each forwarder about its outputs.
func service(deployment *appsv1.Deployment) (*corev1.Service, error) {
	service, err := workload.Service(deployment, auditforwarder.MetricsPort)
	metav1.SetMetaDataAnnotation(&service.ObjectMeta, resourcesv1alpha1.NetworkingPodLabelSelectorNamespaceAlias, v1beta1constants.LabelNetworkPolicyShootNamespaceAlias)
	extensions := metav1.LabelSelector{MatchLabels: map[string]string{v1beta1constants.GardenRole: v1beta1constants.GardenRoleExtension}}
	return service, cmp.Or(err, gardenerutils.InjectNetworkPolicyNamespaceSelectors(service, extensions))
}

func forwarderFiles(values Values) (files map[string][]byte, err error) {
	files = map[string][]byte{
		secretsutils.DataKeyCertificateBundle: values.Certificates.CABundle(caName),
		secretsutils.DataKeyCertificate:       values.Certificates[serverName].Data[secretsutils.DataKeyCertificate],
		secretsutils.DataKeyPrivateKey:        values.Certificates[serverName].Data[secretsutils.DataKeyPrivateKey],
	}
	add := func(name string, content []byte) string {
		if len(content) == 0 {
			return ""
		}
		files[name] = content
		return name
	}
	config := auditforwarder.Config{Host: values.Namespace}
	for _, output := range values.Config.Outputs {
		credentials := values.Credentials[output.Name]
		config.Outputs = append(config.Outputs, auditforwarder.OutputConfig{
			Name: output.Name, Type: output.Type, URL: output.URL, Index: output.Index, Off: credentials.Unusable,
			TokenFile: add(output.Name+".token", credentials.Token), CAFile: add(output.Name+".ca", credentials.CA),
		})
	}
	files[configKey], err = json.Marshal(config)
	return files, err
}

func webhookKubeconfig(values Values) ([]byte, error) {
	certificates := values.Certificates
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{Name: {
			Server:                   fmt.Sprintf("https://%s.%s.svc:%d", Name, values.Namespace, auditforwarder.Port),
			CertificateAuthorityData: certificates.CABundle(caName),
		}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{Name: {
			ClientCertificateData: certificates[clientName].Data[secretsutils.DataKeyCertificate],
			ClientKeyData:         certificates[clientName].Data[secretsutils.DataKeyPrivateKey],
		}},
		Contexts:       map[string]*clientcmdapi.Context{Name: {Cluster: Name, AuthInfo: Name}},
		CurrentContext: Name,
	})
}

func deployment(values Values, checksum string) *appsv1.Deployment {
	replicas := ptr.Deref(values.Config.Replicas, defaultReplicas)
	deployment := workload.SeedDeployment{
		Name:       Name,
		Namespace:  values.Namespace,
		Selector:   map[string]string{v1beta1constants.LabelApp: Name},
		Replicas:   replicas,
		PublicOnly: true,
		Checksums:  map[string]string{Name: checksum},
		Container:  container(values.Image),
		Volumes:    []corev1.Volume{workload.SecretVolume("files", Name)},
	}.Deployment()
	if values.Hibernated {
		deployment.Spec.Replicas = new(int32(0))
	}
	deployment.Labels[resourcesv1alpha1.HighAvailabilityConfigType] = resourcesv1alpha1.HighAvailabilityConfigTypeServer
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, resourcesv1alpha1.HighAvailabilityConfigReplicas, strconv.Itoa(int(replicas)))
	pod := &deployment.Spec.Template.Spec
	// The API server depends on the forwarder, so both have the same priority.
	pod.PriorityClassName = v1beta1constants.PriorityClassNameShootControlPlane500
	pod.TerminationGracePeriodSeconds = new(int64(40))
	return deployment
}

func container(image string) corev1.Container {
	readiness := workload.Probe(corev1.URISchemeHTTP, auditforwarder.MetricsPort, "/healthz")
	readiness.PeriodSeconds = 2
	return corev1.Container{
		Name:  containerName,
		Image: image,
		Args: []string{
			auditforwarder.CommandName,
			"--config-file=" + path.Join(filesPath, configKey),
			"--tls-cert-file=" + path.Join(filesPath, secretsutils.DataKeyCertificate),
			"--tls-private-key-file=" + path.Join(filesPath, secretsutils.DataKeyPrivateKey),
			"--client-ca-file=" + path.Join(filesPath, secretsutils.DataKeyCertificateBundle),
		},
		Ports: []corev1.ContainerPort{
			{Name: "events", ContainerPort: auditforwarder.Port, Protocol: corev1.ProtocolTCP},
			{Name: metricsPortName, ContainerPort: auditforwarder.MetricsPort, Protocol: corev1.ProtocolTCP},
		},
		LivenessProbe:  workload.Probe(corev1.URISchemeHTTP, auditforwarder.MetricsPort, "/healthz"),
		ReadinessProbe: readiness,
		// The pod keeps serving until the Service has dropped its endpoint.
		Lifecycle:    &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 10}}},
		Resources:    workload.Requests("10m", "32Mi"),
		VolumeMounts: []corev1.VolumeMount{{Name: "files", MountPath: filesPath, ReadOnly: true}},
	}
}
