// Package bastion reads what a Bastion asks for, and renders its jump host for the shoot.
package bastion

import (
	"net/netip"
	"path"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/jumphost"
)

const (
	// Namespace is where the jump host runs.
	Namespace = metav1.NamespaceSystem
	// HostKey is the key of the private host key in a secret.
	HostKey = "host_key"

	authorizedKey = "authorized_key"
	keysPath      = "/keys"
	servicePort   = 22
)

// Values are what the objects depend on.
type Values struct {
	Name          string
	Image         string
	HostKey       []byte
	AuthorizedKey ssh.PublicKey
	NodeNetwork   netip.Prefix
	Cilium        bool
}

// Objects returns the jump host for the shoot.
func Objects(values Values) []client.Object {
	selector := map[string]string{v1beta1constants.LabelApp: "bastion", "app.kubernetes.io/instance": values.Name}
	keys := map[string][]byte{HostKey: values.HostKey, authorizedKey: ssh.MarshalAuthorizedKey(values.AuthorizedKey)}
	deployment := workload.ShootWorkload{
		Name:      values.Name,
		Namespace: Namespace,
		Selector:  selector,
		Labels:    map[string]string{v1beta1constants.LabelNetworkPolicyToDNS: v1beta1constants.LabelNetworkPolicyAllowed},
		Checksums: map[string]string{"keys": utils.ComputeSecretChecksum(keys)},
		Pod:       pod(values),
	}.Deployment()
	return []client.Object{
		workload.Secret(values.Name, Namespace, keys), networkPolicy(values, selector),
		deployment, workload.DisruptionBudget(deployment), service(values, selector),
	}
}

func pod(values Values) corev1.PodSpec {
	return corev1.PodSpec{
		PriorityClassName:  v1beta1constants.PriorityClassNameShootSystem600,
		EnableServiceLinks: new(false),
		Volumes:            []corev1.Volume{workload.SecretVolume("keys", values.Name)},
		Containers: []corev1.Container{{
			Name:  "bastion",
			Image: values.Image,
			Args: []string{
				jumphost.CommandName,
				"--host-key-file=" + path.Join(keysPath, HostKey),
				"--authorized-key-file=" + path.Join(keysPath, authorizedKey),
				"--node-network=" + values.NodeNetwork.String(),
			},
			Ports: []corev1.ContainerPort{{Name: "ssh", ContainerPort: jumphost.Port, Protocol: corev1.ProtocolTCP}},
			ReadinessProbe: &corev1.Probe{
				ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(jumphost.Port)}},
				PeriodSeconds: 2,
			},
			Resources:       workload.Requests("10m", "32Mi"),
			SecurityContext: workload.Confined(),
			VolumeMounts:    []corev1.VolumeMount{{Name: "keys", MountPath: keysPath, ReadOnly: true}},
		}},
	}
}

// service admits nobody. The controller opens the Service in the shoot once it has an IP, so a recreated one starts closed.
func service(values Values, selector map[string]string) *corev1.Service {
	// The resource manager adds no label to an object that it only creates.
	labels := utils.MergeStringMaps(selector, map[string]string{v1beta1constants.ShootNoCleanup: "true"})
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: values.Name, Namespace: Namespace, Labels: labels, Annotations: map[string]string{
			// The resource manager creates and deletes the Service, and leaves its ranges alone.
			resourcesv1alpha1.Ignore: "true",
			// The resource manager does not watch such an object, so it would see the IP late.
			resourcesv1alpha1.SkipHealthCheck: "true",
			// metal-ccm stays down while a hibernated shoot migrates, and its finalizer would block that. The IP keeps the shoot's tag.
			resourcesv1alpha1.FinalizeDeletionAfter: "2m",
		}},
		Spec: corev1.ServiceSpec{
			Type:                     corev1.ServiceTypeLoadBalancer,
			Selector:                 selector,
			Ports:                    []corev1.ServicePort{{Name: "ssh", Port: servicePort, TargetPort: intstr.FromInt32(jumphost.Port), Protocol: corev1.ProtocolTCP}},
			LoadBalancerSourceRanges: Closed(),
			// A node port would be a way around the source ranges. The traffic policy Local needs one, too.
			AllocateLoadBalancerNodePorts: new(false),
			ExternalTrafficPolicy:         corev1.ServiceExternalTrafficPolicyCluster,
		},
	}
}

func networkPolicy(values Values, selector map[string]string) *networkingv1.NetworkPolicy {
	toNodes := networkingv1.NetworkPolicyEgressRule{Ports: workload.TCP(jumphost.NodeSSHPort)}
	// To Cilium, no ipBlock ever matches a node. The jump host checks the address in any case.
	if !values.Cilium {
		toNodes.To = workload.Addresses(values.NodeNetwork.String())
	}
	policy := workload.EgressPolicy(values.Name, Namespace, selector, toNodes)
	policy.Spec.PolicyTypes = append(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)
	// The pod sees a node as the source, so only the Service can filter by the user's ranges.
	policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{Ports: workload.TCP(jumphost.Port)}}
	return policy
}
