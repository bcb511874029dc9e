// Package metallb renders MetalLB, which announces the IPs of a shoot's LoadBalancer Services over BGP.
package metallb

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/utils"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
)

const (
	// Namespace is where metal-ccm expects MetalLB.
	Namespace = "metallb-system"
	// Group is MetalLB's API group.
	Group = "metallb.io"
	// ControllerName is the name of the controller's Deployment.
	ControllerName = "controller"
	// SpeakerName is the name of the speakers' DaemonSet, and of their container.
	SpeakerName = "speaker"
	// MetricsPortName names the port of both programs' metrics.
	MetricsPortName = "monitoring"
	// HealthConfigMap is where the controller's sidecar reports.
	HealthConfigMap = "health"
	// WebhookHost is the name under which the API server calls the conversion webhook.
	WebhookHost = webhookService + "." + Namespace + ".svc"

	webhookService   = "metallb-webhook-service"
	webhookSecret    = "webhook-server-cert"
	memberlistSecret = "memberlist"

	metricsPort    = 7472
	webhookPort    = 9443
	memberlistPort = 7946
	bgpPort        = 179
)

// Values are what the objects depend on.
type Values struct {
	Images   images.Set
	NodeCIDR netip.Prefix
	// WebhookCertificate is the data of the serving certificate's secret.
	WebhookCertificate map[string][]byte
	CABundle           []byte
}

// Objects returns MetalLB for the shoot.
func Objects(values Values) []client.Object {
	controller := controller(values)
	return slices.Concat(rbac(), networkPolicies(values.NodeCIDR), workload.Objects(definitions(values.CABundle)), []client.Object{
		workload.PrivilegedNamespace(Namespace),
		workload.Secret(webhookSecret, Namespace, values.WebhookCertificate),
		controller, workload.DisruptionBudget(controller), speaker(values),
		&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: webhookService, Namespace: Namespace},
			Spec: corev1.ServiceSpec{
				Selector: map[string]string{"component": ControllerName},
				Ports:    []corev1.ServicePort{{Port: 443, TargetPort: intstr.FromInt32(webhookPort), Protocol: corev1.ProtocolTCP}},
			},
		},
	})
}

func selector(component string) map[string]string {
	return map[string]string{v1beta1constants.LabelApp: "metallb", "component": component}
}

// newWorkload adds to a pod what controller and speaker have in common.
func newWorkload(name string, checksums map[string]string, pod corev1.PodSpec) workload.ShootWorkload {
	pod.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	return workload.ShootWorkload{
		Name:      name,
		Namespace: Namespace,
		Selector:  selector(name),
		// A Prometheus of the shoot's owner finds the metrics by these.
		PodAnnotations: map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": strconv.Itoa(metricsPort)},
		UsesAPI:        true,
		Checksums:      checksums,
		Pod:            pod,
	}
}

// baseContainer returns what controller and speaker have in common.
func baseContainer(name, image string) corev1.Container {
	liveness := workload.Probe(corev1.URISchemeHTTP, metricsPort, "/metrics")
	liveness.InitialDelaySeconds = 10
	return corev1.Container{
		Name:           name,
		Image:          image,
		Args:           []string{fmt.Sprintf("--port=%d", metricsPort), "--log-level=info"},
		Ports:          []corev1.ContainerPort{{Name: MetricsPortName, ContainerPort: metricsPort, Protocol: corev1.ProtocolTCP}},
		LivenessProbe:  liveness,
		ReadinessProbe: workload.Probe(corev1.URISchemeHTTP, metricsPort, "/metrics"),
		Resources:      workload.Requests("20m", "50Mi"),
	}
}

func controller(values Values) *appsv1.Deployment {
	container := baseContainer(ControllerName, values.Images[images.MetalLBController])
	container.Args = append(container.Args, "--tls-min-version=VersionTLS12", "--disable-cert-rotation=true", "--webhook-secret="+webhookSecret)
	container.Env = []corev1.EnvVar{{Name: "METALLB_ML_SECRET_NAME", Value: memberlistSecret}, {Name: "METALLB_DEPLOYMENT", Value: ControllerName}}
	container.Ports = append(container.Ports, corev1.ContainerPort{Name: "webhook-server", ContainerPort: webhookPort, Protocol: corev1.ProtocolTCP})
	container.VolumeMounts = []corev1.VolumeMount{{Name: "cert", MountPath: "/tmp/k8s-webhook-server/serving-certs", ReadOnly: true}}
	container.SecurityContext = workload.Confined()

	checksums := map[string]string{"metallb-webhook-server": utils.ComputeSecretChecksum(values.WebhookCertificate)}
	return newWorkload(ControllerName, checksums, corev1.PodSpec{
		PriorityClassName:             v1beta1constants.PriorityClassNameShootSystem800,
		TerminationGracePeriodSeconds: new(int64(0)),
		Volumes:                       []corev1.Volume{workload.SecretVolume("cert", webhookSecret)},
		Containers: []corev1.Container{container, {
			Name:            "health",
			Image:           values.Images[images.MetalLBHealth],
			Resources:       workload.Requests("5m", "16Mi"),
			SecurityContext: workload.Confined(),
		}},
	}).Deployment()
}

// speaker runs in the pod network, from where it peers with the routing daemon of its own node.
func speaker(values Values) *appsv1.DaemonSet {
	const keyPath = "/etc/ml_secret_key"
	container := baseContainer(SpeakerName, values.Images[images.MetalLBSpeaker])
	container.Env = []corev1.EnvVar{
		workload.FieldEnv("METALLB_NODE_NAME", "spec.nodeName"),
		workload.FieldEnv("METALLB_POD_NAME", "metadata.name"),
		workload.FieldEnv("METALLB_HOST", "status.podIP"),
		workload.FieldEnv("METALLB_ML_BIND_ADDR", "status.podIP"),
		{Name: "METALLB_ML_LABELS", Value: "app=metallb,component=" + SpeakerName},
		{Name: "METALLB_ML_SECRET_KEY_PATH", Value: keyPath},
	}
	container.Ports = append(container.Ports,
		corev1.ContainerPort{Name: "memberlist-tcp", ContainerPort: memberlistPort, Protocol: corev1.ProtocolTCP},
		corev1.ContainerPort{Name: "memberlist-udp", ContainerPort: memberlistPort, Protocol: corev1.ProtocolUDP},
	)
	container.VolumeMounts = []corev1.VolumeMount{
		{Name: memberlistSecret, MountPath: keyPath, ReadOnly: true},
		{Name: "metallb-excludel2", MountPath: "/etc/metallb", ReadOnly: true},
	}
	container.SecurityContext = workload.Confined("NET_RAW")

	return newWorkload(SpeakerName, nil, corev1.PodSpec{
		PriorityClassName: workload.NodeCritical,
		// The node announces nothing until the next speaker runs.
		TerminationGracePeriodSeconds: new(int64(2)),
		Containers:                    []corev1.Container{container},
		Volumes: []corev1.Volume{
			// The controller creates this secret.
			workload.SecretVolume(memberlistSecret, memberlistSecret),
			{Name: "metallb-excludel2", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
				LocalObjectReference: corev1.LocalObjectReference{Name: "metallb-excludel2"},
				Optional:             new(true),
			}}},
		},
	}).DaemonSet()
}

// definitions has the controller convert between the two versions of BGPPeer.
func definitions(caBundle []byte) []*apiextensionsv1.CustomResourceDefinition {
	definitions := crds.MetalLB()
	for i, crd := range definitions {
		if crd.Name != "bgppeers."+Group {
			continue
		}
		definitions[i] = crd.DeepCopy()
		definitions[i].Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook: &apiextensionsv1.WebhookConversion{
				ConversionReviewVersions: []string{"v1beta1", "v1beta2"},
				ClientConfig: &apiextensionsv1.WebhookClientConfig{
					CABundle: caBundle,
					Service:  &apiextensionsv1.ServiceReference{Name: webhookService, Namespace: Namespace, Path: new("/convert")},
				},
			},
		}
	}
	return definitions
}
