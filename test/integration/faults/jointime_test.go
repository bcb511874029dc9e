package faults_test

import (
	"context"
	"errors"
	"fmt"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

var timeoutAnnotations = []string{machineclass.AnnotationServerWait, machinev1alpha1.AnnotationKeyMachineEffectiveCreationTimeout}

// extendTimeouts gives the Machines the annotations that the driver sets on one that has waited for a server.
func (s *scenario) extendTimeouts(ctx context.Context) error {
	machines, err := fakeseed.List[*machinev1alpha1.Machine](ctx, s.current.client, &machinev1alpha1.MachineList{})
	return errors.Join(err, lists.Each(machines, func(machine *machinev1alpha1.Machine) error {
		for _, key := range timeoutAnnotations {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, key, "72h")
		}
		return s.current.client.Update(ctx, machine)
	}))
}

func (s *scenario) expectNoExtendedTimeout(ctx context.Context) error {
	machines, err := fakeseed.List[*machinev1alpha1.Machine](ctx, s.current.client, &machinev1alpha1.MachineList{})
	return errors.Join(err, lists.Each(machines, func(machine *machinev1alpha1.Machine) error {
		for _, key := range timeoutAnnotations {
			if metav1.HasAnnotation(machine.ObjectMeta, key) {
				return fmt.Errorf("the restored Machine %s still has the annotation %s", machine.Name, key)
			}
		}
		return nil
	}))
}
