package healthcheck

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// checkLoadBalancers checks what announces the shoot's load balancers: Cilium, or else MetalLB.
func (c checker) checkLoadBalancers(ctx context.Context, namespace string, shootClient client.Client) (*result, error) {
	cluster, err := shoot.ReadCluster(ctx, c.seed, namespace)
	if err != nil {
		return nil, err
	}
	if shoot.IsCilium(cluster.Shoot.Spec.Networking) {
		return checkCiliumBGP(ctx, shootClient)
	}
	return checkMetalLB(ctx, shootClient)
}

// checkMetalLB looks at the controller first. The sidecar's report has no date, and would stay good after both have died.
func checkMetalLB(ctx context.Context, shootClient client.Client) (*result, error) {
	verdict, err := checkDeployment(ctx, shootClient, client.ObjectKey{Namespace: metallb.Namespace, Name: metallb.ControllerName})
	if err != nil || verdict.Status != gardencorev1beta1.ConditionTrue {
		return verdict, err
	}
	key, report := client.ObjectKey{Namespace: metallb.Namespace, Name: metallb.HealthConfigMap}, &corev1.ConfigMap{}
	switch err := shootClient.Get(ctx, key, report); {
	case err != nil:
		return missing("MetalLB's report, ConfigMap "+key.String()+",", err)
	case report.Data["configLoaded"] != "true":
		return unhealthy("MetalLB has not loaded a configuration (configLoaded in ConfigMap %s)", key)
	case report.Data["configStale"] != "false":
		return unhealthy("MetalLB runs on an outdated configuration because the current one is invalid (configStale in ConfigMap %s)", key)
	}
	return healthy()
}
