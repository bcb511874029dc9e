package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// TCP returns TCP ports for a NetworkPolicy.
func TCP(ports ...int32) []networkingv1.NetworkPolicyPort {
	return policyPorts(corev1.ProtocolTCP, ports)
}

// TCPAndUDP returns ports of both protocols for a NetworkPolicy.
func TCPAndUDP(ports ...int32) []networkingv1.NetworkPolicyPort {
	return slices.Concat(TCP(ports...), policyPorts(corev1.ProtocolUDP, ports))
}

func policyPorts(protocol corev1.Protocol, ports []int32) []networkingv1.NetworkPolicyPort {
	var converted []networkingv1.NetworkPolicyPort
	for _, port := range ports {
		converted = append(converted, networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(port))})
	}
	return converted
}

// PodsIn selects pods of another namespace.
func PodsIn(namespace string, labels map[string]string) []networkingv1.NetworkPolicyPeer {
	return []networkingv1.NetworkPolicyPeer{{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
		PodSelector:       &metav1.LabelSelector{MatchLabels: labels},
	}}
}

// Addresses selects ranges of addresses.
func Addresses(cidrs ...string) (peers []networkingv1.NetworkPolicyPeer) {
	for _, cidr := range cidrs {
		peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: cidr}})
	}
	return peers
}

// EgressPolicy confines the outgoing traffic of pods to the rules. No labels select the whole namespace.
func EgressPolicy(name, namespace string, pods map[string]string, rules ...networkingv1.NetworkPolicyEgressRule) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: pods},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
			Egress:      rules,
		},
	}
}

// DenyAll closes a namespace in both directions.
func DenyAll(namespace string) *networkingv1.NetworkPolicy {
	policy := EgressPolicy("deny-all-"+namespace, namespace, nil)
	policy.Spec.PolicyTypes = append(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)
	return policy
}

// AllowToAPIServer lets pods in the shoot find and reach its API server.
func AllowToAPIServer(name, namespace string, pods map[string]string) *networkingv1.NetworkPolicy {
	return EgressPolicy(name, namespace, pods,
		networkingv1.NetworkPolicyEgressRule{Ports: TCP(443)},
		networkingv1.NetworkPolicyEgressRule{Ports: TCPAndUDP(8053), To: PodsIn(metav1.NamespaceSystem, map[string]string{"k8s-app": "kube-dns"})},
		networkingv1.NetworkPolicyEgressRule{Ports: TCPAndUDP(53)},
	)
}
