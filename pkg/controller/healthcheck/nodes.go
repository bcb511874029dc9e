package healthcheck

import (
	"context"
	"fmt"

	"github.com/gardener/gardener/extensions/pkg/controller/healthcheck/worker"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// checkNodes adds to Gardener's check, which judges the MachineDeployments only, and passes if there are none.
// It names an unready node, which machine-controller-manager is configured to keep for a week.
func (a shootAccess) checkNodes(ctx context.Context, namespace string, shootClient client.Client) (*result, error) {
	nodes, machines := &corev1.NodeList{}, &machinev1alpha1.MachineList{}
	if err := shootClient.List(ctx, nodes); err != nil {
		return nil, fmt.Errorf("listing the nodes: %w", err)
	}
	if err := a.seed.List(ctx, machines, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing the Machines: %w", err)
	}
	// A node that is still joining or already terminating is no fault.
	settled := map[string]bool{}
	for _, machine := range machines.Items {
		phase := machine.Status.CurrentStatus.Phase
		settled[machine.Name] = phase == machinev1alpha1.MachineRunning || phase == machinev1alpha1.MachineUnknown
	}
	for _, node := range nodes.Items {
		if err := health.CheckNode(&node); err != nil && settled[node.Name] {
			return unhealthy("Node %s is unhealthy: %v", node.Name, err)
		}
	}

	checker := worker.NewNodesChecker()
	checker.InjectSourceClient(a.seed)
	checker.InjectTargetClient(shootClient)
	checker.SetLoggerSuffix(metalv1alpha1.ProviderType, extensionsv1alpha1.WorkerResource)
	verdict, err := checker.Check(ctx, types.NamespacedName{Namespace: namespace})
	if err == nil && verdict.Status == gardencorev1beta1.ConditionTrue && len(nodes.Items) == 0 {
		return unhealthy("The shoot has no nodes")
	}
	return verdict, err
}
