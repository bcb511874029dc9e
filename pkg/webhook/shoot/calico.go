// Package shoot adapts Calico's eBPF data plane in a shoot to metal-stack's hosts.
package shoot

import (
	"context"
	"slices"
	"strconv"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	"github.com/gardener/gardener/extensions/pkg/webhook/shoot"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// WebhookName is the name by which operators disable the webhook.
const WebhookName = shoot.WebhookName

const calicoNode = "calico-node"

// New returns the webhook for the DaemonSet calico-node.
func New(mgr manager.Manager) (*extensionswebhook.Webhook, error) {
	return shoot.New(mgr, shoot.Args{
		Types:          []extensionswebhook.Type{{Obj: &appsv1.DaemonSet{}}},
		Mutator:        calicoMutator{},
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"k8s-app": calicoNode}},
		// If a write passed without the webhook, it would roll out a data plane without uplinks. A refused write is retried.
		FailurePolicy: new(admissionregistrationv1.Fail),
	})
}

type calicoMutator struct{}

func (calicoMutator) Mutate(_ context.Context, object, _ client.Object) error {
	daemonSet, ok := object.(*appsv1.DaemonSet)
	if !ok || daemonSet.Name != calicoNode || daemonSet.DeletionTimestamp != nil {
		return nil
	}
	container := extensionswebhook.ContainerWithName(daemonSet.Spec.Template.Spec.Containers, calicoNode)
	if container == nil || !slices.ContainsFunc(container.Env, enablesBPF) {
		return nil
	}
	for _, variable := range []corev1.EnvVar{
		// Calico's own pattern, and the uplinks lan*.
		{Name: "FELIX_BPFDATAIFACEPATTERN", Value: `^((en|wl|ww|sl|ib)[Popsx].*|(lan|eth|wlan|wwan).*|tunl0$|vxlan.calico$|wireguard.cali$|wg-v6.cali$)`},
		{Name: "FELIX_MTUIFACEPATTERN", Value: "lan"},
		{Name: "FELIX_BPFEXTERNALSERVICEMODE", Value: "DSR"},
		// The default leaves out UDP, which the hosts need.
		{Name: "FELIX_BPFCONNECTTIMELOADBALANCING", Value: "Enabled"},
	} {
		container.Env = extensionswebhook.EnsureEnvVarWithName(container.Env, variable)
	}
	return nil
}

func enablesBPF(variable corev1.EnvVar) bool {
	enabled, _ := strconv.ParseBool(variable.Value)
	return variable.Name == "FELIX_BPFENABLED" && enabled
}
