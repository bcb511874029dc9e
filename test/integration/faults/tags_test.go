package faults_test

import (
	"context"
	"errors"
	"slices"
	"strings"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

// The first pool's labels at the creation and after the update.
var (
	createdLabels = map[string]string{"edited": "1", "removed": "1"}
	updatedLabels = map[string]string{"edited": "2", "added": "2"}
)

// passLabelsToMachines does what machine-controller-manager does after an edit of a pool's labels.
func (s *scenario) passLabelsToMachines(ctx context.Context) error {
	machines, err := fakeseed.List[*machinev1alpha1.Machine](ctx, s.current.client, &machinev1alpha1.MachineList{})
	return errors.Join(err, lists.Each(machines, func(machine *machinev1alpha1.Machine) error {
		deployment := &machinev1alpha1.MachineDeployment{}
		if err := s.current.client.Get(ctx, client.ObjectKey{Name: machine.Labels["name"]}, deployment); err != nil {
			return err
		}
		machine.Spec.NodeTemplateSpec.Labels = deployment.Spec.Template.Spec.NodeTemplateSpec.Labels
		return s.current.client.Update(ctx, machine)
	}))
}

// syncLabels starts a new driver for each attempt, which remembers nothing.
func (s *scenario) syncLabels(ctx context.Context) error {
	return s.current.provider.newDriver().SyncLabels(ctx, s.current.client, s.Namespace)
}

func (s *scenario) expectUpdatedTags(context.Context) error {
	var tags []string
	for _, server := range s.metal.ownWorkers() {
		tags = append(tags, lists.Where(server.Tags, func(tag string) bool {
			key, _, _ := strings.Cut(tag, "=")
			return createdLabels[key] != "" || updatedLabels[key] != ""
		})...)
	}
	slices.Sort(tags)
	return differences("the servers' tags are not the pool's labels", []string{"added=2", "added=2", "edited=2", "edited=2"}, tags)
}
