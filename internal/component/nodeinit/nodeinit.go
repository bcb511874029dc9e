// Package nodeinit renders node-init, which makes each node announce its pod range.
package nodeinit

import (
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
)

const name = "node-init"

// Objects returns node-init for the shoot.
func Objects(image string) []client.Object {
	account := workload.Account{Name: name, Namespace: metav1.NamespaceSystem}
	daemonSet := workload.ShootWorkload{
		Name:      name,
		Namespace: metav1.NamespaceSystem,
		Selector:  map[string]string{v1beta1constants.LabelApp: name},
		Labels:    map[string]string{v1beta1constants.LabelNodeCriticalComponent: "true"},
		UsesAPI:   true,
		Pod: corev1.PodSpec{
			HostNetwork:       true,
			PriorityClassName: workload.NodeCritical,
			Containers: []corev1.Container{{
				Name:            name,
				Image:           image,
				Env:             []corev1.EnvVar{workload.FieldEnv("KUBE_NODE_NAME", "spec.nodeName")},
				Resources:       workload.Requests("5m", "16Mi"),
				SecurityContext: workload.Confined("NET_ADMIN"),
			}},
		},
	}.DaemonSet()
	return append(account.GrantEverywhere(metav1.NamespaceSystem+":"+name, workload.Rule("", "nodes", "get")), account.ServiceAccount(), daemonSet)
}
