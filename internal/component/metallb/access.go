package metallb

import (
	"net/netip"
	"slices"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
)

// rbac gives no right on CRDs or webhook configurations, which only MetalLB's own certificate rotation needs.
func rbac() []client.Object {
	const (
		configuration = "bfdprofiles bgpadvertisements bgppeers communities ipaddresspools l2advertisements"
		own           = workload.Read + " create update patch delete"
	)
	controller := workload.Account{Name: ControllerName, Namespace: Namespace}
	speaker := workload.Account{Name: SpeakerName, Namespace: Namespace}
	return slices.Concat(
		[]client.Object{controller.ServiceAccount(), speaker.ServiceAccount()},
		controller.GrantEverywhere(Namespace+":"+ControllerName,
			workload.Rule("", "services namespaces", workload.Read),
			workload.Rule("", "nodes", "list"),
			workload.Rule("", "services/status", "update"),
			workload.Rule("", "events", "create patch"),
		),
		controller.GrantIn(Namespace, ControllerName,
			workload.Rule("", "secrets", "list create"),
			workload.Rule("apps", "deployments", "get", ControllerName),
			workload.Rule(Group, configuration, workload.Read),
			workload.Rule(Group, "ipaddresspools/status", "update"),
		),
		controller.GrantIn(Namespace, "health-monitoring", workload.Rule("", "configmaps", "get create update")),
		speaker.GrantEverywhere(Namespace+":"+SpeakerName,
			workload.Rule("", "services endpoints nodes namespaces", workload.Read),
			workload.Rule("discovery.k8s.io", "endpointslices", workload.Read),
			workload.Rule("", "events", "create patch"),
			workload.Rule(Group, "servicel2statuses servicel2statuses/status", own),
		),
		speaker.GrantIn(Namespace, "pod-lister",
			workload.Rule("", "pods", "get list"),
			workload.Rule("", "secrets configmaps", workload.Read),
			workload.Rule(Group, configuration, workload.Read),
			workload.Rule(Group, "servicebgpstatuses servicebgpstatuses/status", own),
		),
	)
}

func networkPolicies(nodeCIDR netip.Prefix) []client.Object {
	var (
		nodes    = workload.Addresses(nodeCIDR.String())
		speakers = []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: selector(SpeakerName)}}}
		scraping = networkingv1.NetworkPolicyIngressRule{
			Ports: workload.TCP(metricsPort),
			From:  []networkingv1.NetworkPolicyPeer{{NamespaceSelector: &metav1.LabelSelector{}, PodSelector: &metav1.LabelSelector{}}},
		}
		// The API server reaches the conversion webhook through the VPN.
		vpn = workload.PodsIn(metav1.NamespaceSystem, map[string]string{v1beta1constants.LabelApp: "vpn-shoot"})
	)
	return []client.Object{
		workload.DenyAll(Namespace),
		workload.AllowToAPIServer("allow-metallb-to-apiserver", Namespace, map[string]string{v1beta1constants.LabelApp: "metallb"}),
		&networkingv1.NetworkPolicy{
			ObjectMeta: metav1.ObjectMeta{Name: "allow-controller", Namespace: Namespace},
			Spec: networkingv1.NetworkPolicySpec{
				PodSelector: metav1.LabelSelector{MatchLabels: selector(ControllerName)},
				PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
				Ingress:     []networkingv1.NetworkPolicyIngressRule{{Ports: workload.TCP(webhookPort), From: vpn}, scraping},
			},
		},
		&networkingv1.NetworkPolicy{
			ObjectMeta: metav1.ObjectMeta{Name: "allow-speaker", Namespace: Namespace},
			Spec: networkingv1.NetworkPolicySpec{
				PodSelector: metav1.LabelSelector{MatchLabels: selector(SpeakerName)},
				PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
				Ingress: []networkingv1.NetworkPolicyIngressRule{
					{Ports: workload.TCP(bgpPort), From: nodes}, {Ports: workload.TCPAndUDP(memberlistPort), From: speakers}, scraping,
				},
				Egress: []networkingv1.NetworkPolicyEgressRule{
					{Ports: workload.TCP(bgpPort), To: nodes}, {Ports: workload.TCPAndUDP(memberlistPort), To: speakers},
				},
			},
		},
	}
}
