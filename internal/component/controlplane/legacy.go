package controlplane

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// nodeCIDRConfigMap serves the vpn-shoot pods that metal-stack's own extension has changed. They read NODE_NETWORK from
// it, and do not start without it.
//
// Remove this when no shoot has a vpn-shoot workload that refers to the ConfigMap.
func nodeCIDRConfigMap(nodeCIDR netip.Prefix) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "shoot-info-node-cidr", Namespace: metav1.NamespaceSystem},
		Data:       map[string]string{"node-cidr": nodeCIDR.String()},
	}
}
