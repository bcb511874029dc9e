package machinedriver

import (
	"context"
	"errors"
	"fmt"
	"maps"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
)

// relabelOldSets gives a pool's labels to those of its older MachineSets whose nodes are there to stay: all of an in-place
// pool, and any with a held node. machine-controller-manager updates only the newest set, and passes a set's labels on to
// its Machines. The old nodes of a plain roll keep theirs, because a new label may be meant for the new hardware.
func (d *Driver) relabelOldSets(ctx context.Context, cache client.Reader, namespace string, machines []machinev1alpha1.Machine) error {
	deployments, sets := &machinev1alpha1.MachineDeploymentList{}, &machinev1alpha1.MachineSetList{}
	if err := errors.Join(cache.List(ctx, deployments, client.InNamespace(namespace)), cache.List(ctx, sets, client.InNamespace(namespace))); err != nil {
		return fmt.Errorf("listing the MachineDeployments and MachineSets: %w", err)
	}
	var errs []error
	for _, deployment := range deployments.Items {
		for _, set := range sets.Items {
			if protection.IsLastingOldSet(&deployment, &set, machines) {
				errs = append(errs, d.relabelSet(ctx, &set, machineclass.PoolLabels(deployment.Spec.Template.Spec.NodeTemplateSpec.Labels)))
			}
		}
	}
	return errors.Join(errs...)
}

func (d *Driver) relabelSet(ctx context.Context, set *machinev1alpha1.MachineSet, wanted map[string]string) error {
	template := &set.Spec.Template.Spec.NodeTemplateSpec
	if maps.Equal(machineclass.PoolLabels(template.Labels), wanted) {
		return nil
	}
	patch := client.MergeFrom(set.DeepCopy())
	maps.DeleteFunc(template.Labels, func(key, _ string) bool { return machineclass.IsPoolLabel(key) })
	template.Labels = labels.Merge(template.Labels, wanted)
	if err := d.seed.Patch(ctx, set, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("giving MachineSet %s its pool's labels: %w", set.Name, err)
	}
	return nil
}
