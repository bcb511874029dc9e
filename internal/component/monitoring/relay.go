package monitoring

import (
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/firewallmetrics"
)

const (
	relayName      = firewallmetrics.CommandName
	relayNamespace = firewallv2.FirewallShootNamespace
	relayPortName  = "metrics"
)

// relay returns the pod through which Prometheus reaches the firewalls' exporters.
func relay(values Values) []client.Object {
	selector := map[string]string{v1beta1constants.LabelApp: relayName}
	probe := workload.Probe(corev1.URISchemeHTTP, firewallmetrics.Port, "/healthz")
	deployment := workload.ShootWorkload{
		Name:      relayName,
		Namespace: relayNamespace,
		Selector:  selector,
		UsesAPI:   true,
		Pod: corev1.PodSpec{
			PriorityClassName: v1beta1constants.PriorityClassNameShootSystem600,
			Containers: []corev1.Container{{
				Name:            relayName,
				Image:           values.Image,
				Args:            []string{firewallmetrics.CommandName, "--node-network=" + values.NodeCIDR.String()},
				Ports:           []corev1.ContainerPort{{Name: relayPortName, ContainerPort: firewallmetrics.Port, Protocol: corev1.ProtocolTCP}},
				LivenessProbe:   probe,
				ReadinessProbe:  probe,
				Resources:       workload.Requests("5m", "32Mi"),
				SecurityContext: workload.Confined(),
			}},
		},
	}.Deployment()
	// The nodes may lack the credentials for the provider's image. That must not turn SystemComponentsHealthy false.
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, resourcesv1alpha1.SkipHealthCheck, "true")

	account := workload.Account{Name: relayName, Namespace: relayNamespace}
	return append(account.GrantIn(relayNamespace, relayName, workload.Rule("", "endpoints", "list watch", firewallmetrics.EndpointsName)),
		account.ServiceAccount(), relayPolicy(values, selector), deployment, workload.DisruptionBudget(deployment))
}

func relayPolicy(values Values, selector map[string]string) *networkingv1.NetworkPolicy {
	policy := workload.AllowToAPIServer(relayName, relayNamespace, selector)
	// A firewall is no node, so an ipBlock matches it under Cilium too.
	policy.Spec.Egress = append(policy.Spec.Egress, networkingv1.NetworkPolicyEgressRule{
		Ports: workload.TCP(firewallmetrics.NodeExporterPort, firewallmetrics.NftablesExporterPort),
		To:    workload.Addresses(values.NodeCIDR.String()),
	})
	policy.Spec.PolicyTypes = append(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)
	// Gardener's Prometheus arrives from the VPN's pod, and one of the owner's from any other.
	policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{
		Ports: workload.TCP(firewallmetrics.Port),
		From:  []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{}}},
	}}
	return policy
}
