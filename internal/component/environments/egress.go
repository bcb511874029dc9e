package environments

import (
	"cmp"
	"slices"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	nodelocaldnsconstants "github.com/gardener/gardener/pkg/component/networking/nodelocaldns/constants"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// PolicyName is that of the NetworkPolicy that confines an environment.
const PolicyName = namePrefix + "egress"

// IsConfined reports whether the environment's pods reach only what its rules name outside the cluster.
func IsConfined(environment metalv1alpha1.Environment) bool {
	return len(environment.Egress) > 0
}

func networkPolicy(environment metalv1alpha1.Environment, values Values) *networkingv1.NetworkPolicy {
	allPods := networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{}}
	rules := []networkingv1.NetworkPolicyEgressRule{
		// The pods include CoreDNS. A rule for port 53 of any address would be a way out.
		{To: append(workload.Addresses(values.ClusterNetworks...), allPods)},
		{To: workload.Addresses(nodelocaldnsconstants.IPVSAddress + "/32"), Ports: workload.TCPAndUDP(53)},
		// The Service "kubernetes" leads to an address in the reserved range, at which a proxy on each node listens.
		{To: workload.Addresses(slices.Concat(values.APIServer, []string{v1beta1constants.ReservedKubeApiServerMappingRange})...), Ports: workload.TCP(443)},
	}
	for _, egress := range environment.Egress {
		rule := networkingv1.NetworkPolicyEgressRule{To: workload.Addresses(egress.CIDRs...)}
		for _, port := range egress.Ports {
			rule.Ports = append(rule.Ports, networkingv1.NetworkPolicyPort{Protocol: protocolOf(port), Port: new(intstr.FromInt32(port.Port)), EndPort: port.EndPort})
		}
		rules = append(rules, rule)
	}
	policy := workload.EgressPolicy("", "", nil, rules...)
	policy.ObjectMeta = meta(environment, PolicyName)
	return policy
}

func firewallPolicy(environment metalv1alpha1.Environment) *firewallv1.ClusterwideNetworkPolicy {
	policy := &firewallv1.ClusterwideNetworkPolicy{ObjectMeta: meta(environment, namePrefix+environment.Namespace())}
	policy.Namespace = firewallv2.FirewallShootNamespace
	for _, egress := range environment.Egress {
		var rule firewallv1.EgressRule
		for _, cidr := range egress.CIDRs {
			rule.To = append(rule.To, networkingv1.IPBlock{CIDR: cidr})
		}
		for _, port := range egress.Ports {
			rule.Ports = append(rule.Ports, firewallv1.NetworkPolicyPort{Protocol: protocolOf(port), Port: port.Port, EndPort: port.EndPort})
		}
		policy.Spec.Egress = append(policy.Spec.Egress, rule)
	}
	return policy
}

func protocolOf(port metalv1alpha1.EgressPort) *corev1.Protocol {
	return new(cmp.Or(port.Protocol, corev1.ProtocolTCP))
}

// egressGuard keeps a team from lifting its confinement. NetworkPolicies add up, and the roles admin and edit may write them.
func egressGuard() []client.Object {
	return guard{
		name: "egress", namespaces: confinedNamespaces(), group: networkingv1.GroupName, resource: "networkpolicies",
		operations: operations{admissionregistrationv1.Create, admissionregistrationv1.Update, admissionregistrationv1.Delete},
		rules: []rule{{
			allows:  "(object == null || !has(object.spec.egress)) && (oldObject == null || oldObject.metadata.name != '" + PolicyName + "')",
			refusal: "the egress rules of this environment are set in the Shoot",
		}},
	}.objects()
}
