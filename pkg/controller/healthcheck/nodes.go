package healthcheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gardener/gardener/extensions/pkg/controller/healthcheck/worker"
	extensionsworker "github.com/gardener/gardener/extensions/pkg/controller/worker"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/diagnosis"
)

// checkNodes adds to Gardener's check, which judges the MachineDeployments only, and passes if there are none. It names the
// nodes that are unready or do not join, each with what metal-api says of its server.
func (c checker) checkNodes(ctx context.Context, namespace string) (*result, error) {
	machines, deployments := &machinev1alpha1.MachineList{}, &machinev1alpha1.MachineDeploymentList{}
	if err := errors.Join(c.seed.List(ctx, machines, client.InNamespace(namespace)), c.seed.List(ctx, deployments, client.InNamespace(namespace))); err != nil {
		return nil, fmt.Errorf("listing the machine objects: %w", err)
	}
	nodes, pools, err := c.readNodes(ctx, namespace)
	if err != nil {
		if report := c.diagnose(ctx, namespace, diagnosis.OfMachines(machines.Items)).String(); report != "" {
			err = fmt.Errorf("%w. As last seen: %s", err, report)
		}
		return nil, err
	}

	report := c.diagnose(ctx, namespace, diagnosis.OfNodes(machines.Items, nodes))
	verdict := &result{Status: gardencorev1beta1.ConditionFalse, Codes: metal.CodesOf(errors.New(pools.Detail))}
	switch timeout := timeToJoin(deployments.Items, machines.Items); {
	case slices.ContainsFunc(deployments.Items, func(d machinev1alpha1.MachineDeployment) bool { return len(d.Status.FailedMachines) > 0 }):
		verdict.Detail = diagnosis.Join(report.String(), pools.Detail)
	case report.HasFault():
		verdict.Detail = report.String()
	case len(nodes) == 0:
		verdict.Detail = diagnosis.Join("The shoot has no nodes", pools.Detail, report.String())
	case pools.Status == gardencorev1beta1.ConditionTrue:
		return healthy()
	case timeout > 0:
		return progressing(timeout, diagnosis.Join("New nodes are joining", report.String()))
	default:
		verdict.Detail = diagnosis.Join(pools.Detail, report.String())
	}
	return verdict, nil
}

// readNodes returns the Nodes and the verdict of Gardener's check. A shoot that hangs leaves a third of the time for metal-api.
func (c checker) readNodes(ctx context.Context, namespace string) ([]corev1.Node, *result, error) {
	if deadline, isSet := ctx.Deadline(); isSet {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*2/3)
		defer cancel()
	}
	nodes := &corev1.NodeList{}
	verdict, err := c.inShoot(func(ctx context.Context, namespace string, shoot client.Client) (*result, error) {
		if err := shoot.List(ctx, nodes); err != nil {
			return nil, fmt.Errorf("listing the nodes: %w", err)
		}
		generic := worker.NewNodesChecker()
		generic.InjectSourceClient(sortedPools{c.seed})
		generic.InjectTargetClient(shoot)
		generic.SetLoggerSuffix(metalv1alpha1.ProviderType, extensionsv1alpha1.WorkerResource)
		return generic.Check(ctx, types.NamespacedName{Namespace: namespace})
	})(ctx, namespace)
	return nodes.Items, verdict, err
}

// timeToJoin returns the longest creation timeout of the Machines for which the unhealthy pools wait. It is zero if a pool has
// another reason. Gardener's check fails during every scale-up, which lasts many minutes with real servers.
func timeToJoin(deployments []machinev1alpha1.MachineDeployment, machines []machinev1alpha1.Machine) (timeout time.Duration) {
	for _, deployment := range deployments {
		if health.CheckMachineDeployment(&deployment) == nil {
			continue
		}
		isWaiting := false
		for _, machine := range machines {
			phase := machine.Status.CurrentStatus.Phase
			if machine.Labels[extensionsworker.LabelKeyMachineDeploymentName] == deployment.Name && (phase == "" || phase == machinev1alpha1.MachinePending) {
				isWaiting, timeout = true, max(timeout, diagnosis.CreationTimeout(&machine))
			}
		}
		available := deployment.DeepCopy()
		for i, condition := range available.Status.Conditions {
			if condition.Type == machinev1alpha1.MachineDeploymentAvailable {
				available.Status.Conditions[i].Status = machinev1alpha1.ConditionTrue
			}
		}
		if !isWaiting || health.CheckMachineDeployment(available) != nil {
			return 0
		}
	}
	return timeout
}
