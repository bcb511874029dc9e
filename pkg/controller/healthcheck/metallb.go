package healthcheck

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

func hasMetalLB(_ context.Context, _ client.Client, _ client.Object, owner any) bool {
	cluster, ok := owner.(*extensionscontroller.Cluster)
	return ok && cluster.Shoot != nil && !shoot.IsCilium(cluster.Shoot.Spec.Networking)
}

type metalLBCheck struct {
	shoot client.Client
}

// InjectTargetClient makes Gardener's actuator connect to the shoot.
func (c *metalLBCheck) InjectTargetClient(shootClient client.Client) { c.shoot = shootClient }

// SetLoggerSuffix has nothing to do: the verdict goes into the condition.
func (*metalLBCheck) SetLoggerSuffix(_, _ string) {}

// Check looks at the controller first. The sidecar's report has no date, and would stay good after both have died.
func (c *metalLBCheck) Check(ctx context.Context, _ types.NamespacedName) (*result, error) {
	verdict, err := checkDeployment(ctx, c.shoot, client.ObjectKey{Namespace: metallb.Namespace, Name: metallb.ControllerName})
	if err != nil || verdict.Status != gardencorev1beta1.ConditionTrue {
		return verdict, err
	}
	key, report := client.ObjectKey{Namespace: metallb.Namespace, Name: metallb.HealthConfigMap}, &corev1.ConfigMap{}
	switch err := c.shoot.Get(ctx, key, report); {
	case err != nil:
		return missing("MetalLB's report, ConfigMap "+key.String()+",", err)
	case report.Data["configLoaded"] != "true":
		return unhealthy("MetalLB has not loaded a configuration (configLoaded in ConfigMap %s)", key)
	case report.Data["configStale"] != "false":
		return unhealthy("MetalLB runs on an outdated configuration because the current one is invalid (configStale in ConfigMap %s)", key)
	}
	return healthy()
}
