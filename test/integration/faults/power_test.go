package faults_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver/powercycle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// setMachinePhases is needed because the fake machine-controller-manager reports no phase here.
func setMachinePhases(phase machinev1alpha1.MachinePhase) func(*scenario, context.Context) error {
	return func(s *scenario, ctx context.Context) error {
		all, err := fakeseed.List[*machinev1alpha1.Machine](ctx, s.current.client, &machinev1alpha1.MachineList{})
		return errors.Join(err, lists.Each(all, func(machine *machinev1alpha1.Machine) error {
			machine.Status.CurrentStatus.Phase = phase
			return s.current.client.Status().Update(ctx, machine)
		}))
	}
}

// loseNode gives the shoot its Nodes, in memory. One of the first pool is unready, and stays so.
func (s *scenario) loseNode(ctx context.Context) error {
	all, err := fakeseed.List[*machinev1alpha1.Machine](ctx, s.current.client, &machinev1alpha1.MachineList{})
	lost := slices.IndexFunc(all, func(machine *machinev1alpha1.Machine) bool {
		return machineutils.GetMachineDeploymentName(machine) == machines.DeploymentName(s.Namespace, s.Shoot.Spec.Provider.Workers[0].Name)
	})
	shoot, cycler := inmemory.Client(), s.current.provider.cycler
	cycler.Shoot.Live, cycler.Shoot.Cache, s.clock = shoot, shoot, time.Now()
	for i, machine := range all {
		ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
		if i == lost {
			ready.Status = corev1.ConditionUnknown
		}
		err = errors.Join(err, shoot.Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: machine.Name}, Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{ready}},
		}))
	}
	return err
}

// cyclePower lets enough time pass for three cycles.
func (s *scenario) cyclePower(ctx context.Context) error {
	for range 3 {
		s.clock = s.clock.Add(time.Hour)
		if err := s.current.provider.cycler.Sync(ctx, s.clock); err != nil {
			return err
		}
	}
	return nil
}

// expectTwoCyclesAtMost allows each fault to cost one cycle, but none to add one.
func (s *scenario) expectTwoCyclesAtMost(context.Context) error {
	_, injected := s.interceptor.result()
	if cycles := s.metal.Count(metalsim.MachineCycle); cycles > 2 || cycles < 2-len(injected) {
		return fmt.Errorf("metal-api has carried out %d power cycles after %d faults", cycles, len(injected))
	}
	return nil
}

func (s *scenario) expectCyclesCounted(ctx context.Context) error {
	all, err := fakeseed.List[*machinev1alpha1.Machine](ctx, s.current.client, &machinev1alpha1.MachineList{})
	if counted := lists.Where(all, func(machine *machinev1alpha1.Machine) bool { return powercycle.RecordOf(machine).Count == 2 }); err == nil && len(counted) != 1 {
		return fmt.Errorf("%d Machines have counted two power cycles", len(counted))
	}
	return err
}
