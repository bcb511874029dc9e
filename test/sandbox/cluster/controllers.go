package cluster

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

// RootCAConfigMap is the ConfigMap in which kube-controller-manager publishes the cluster's CA to each namespace.
const RootCAConfigMap = "kube-root-ca.crt"

// StartControllers starts kube-controller-manager and returns when it works. Install CRDs before: its garbage
// collector looks for new kinds only twice a minute.
func (c *Cluster) StartControllers(ctx context.Context) error {
	controllers := []string{
		"garbage-collector-controller",
		"namespace-controller",
		"serviceaccount-controller",
		"serviceaccount-token-controller",
		"root-ca-certificate-publisher-controller",
		"clusterrole-aggregation-controller",
		"deployment-controller",
		"replicaset-controller",
		"daemonset-controller",
		"statefulset-controller",
	}
	if err := c.run(programs.KubeControllerManager,
		"--kubeconfig="+c.Kubeconfig,
		"--controllers="+strings.Join(controllers, ","),
		"--service-account-private-key-file="+c.path(serviceAccountKeyFile),
		"--root-ca-file="+c.path(caFile),
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
	); err != nil {
		return err
	}
	return c.WaitFor(ctx, "kube-controller-manager", func(ctx context.Context) error {
		return c.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: RootCAConfigMap}, &corev1.ConfigMap{})
	})
}
