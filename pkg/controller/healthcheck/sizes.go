package healthcheck

import (
	"cmp"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// turnTime is how long after a server's arrival a roll is expected to have freed the next one.
const turnTime = 30 * time.Minute

// serverCount is a shoot's workers and firewalls of one size.
type serverCount struct {
	used, wanted, refused int
	// isTurningOver is set while the shoot is about to free such a server, or has just got one.
	isTurningOver bool
}

// missing leaves out the refusals of a roll with few spare servers, which waits for each server that it frees.
func (c *serverCount) missing() int {
	if c.isTurningOver {
		return 0
	}
	return c.refused
}

// serversBySize takes a Machine's size from its class, since a roll may change the pool's.
func (s *snapshot) serversBySize() map[string]*serverCount {
	counts, sizeOfClass := map[string]*serverCount{}, map[string]string{}
	of := func(size string) *serverCount {
		size = cmp.Or(size, "unknown")
		if counts[size] == nil {
			counts[size] = &serverCount{}
		}
		return counts[size]
	}
	isRefusal := func(failure string) bool {
		return failure != "" && !s.isDormant() && metal.Mentions(failure, metal.NoFreeMachine)
	}

	for i := range s.classes.Items {
		if spec, err := machineclass.Decode(&s.classes.Items[i]); err == nil {
			sizeOfClass[s.classes.Items[i].Name] = spec.Size
		}
	}
	for _, pool := range s.pools.Items {
		of(sizeOfClass[pool.Spec.Template.Spec.Class.Name]).wanted += int(pool.Spec.Replicas)
	}
	for i := range s.machines.Items {
		machine := &s.machines.Items[i]
		count := of(sizeOfClass[machine.Spec.Class.Name])
		if machine.Spec.ProviderID != "" {
			count.used++
			count.isTurningOver = count.isTurningOver || s.isTurningOver(machine)
		} else if machine.DeletionTimestamp == nil && isRefusal(failureOfMachine(machine)) {
			count.refused++
		}
	}

	if deployment := s.firewallDeployment; deployment != nil {
		of(deployment.Spec.Template.Spec.Size).wanted += deployment.Spec.Replicas
	}
	for _, fw := range s.firewalls.Items {
		if count := of(fw.Spec.Size); fw.Status.MachineStatus != nil {
			count.used++
		} else if fw.DeletionTimestamp == nil && isRefusal(failureOfFirewall(fw)) {
			count.refused++
		}
	}
	return counts
}

func (s *snapshot) isTurningOver(machine *machinev1alpha1.Machine) bool {
	if machine.DeletionTimestamp != nil {
		return !s.isOverdue(machine, drainTimeout(machine)+deletionTime) && !s.isHeld(machine)
	}
	status := machine.Status.CurrentStatus
	return (status.Phase == machinev1alpha1.MachinePending || status.Phase == machinev1alpha1.MachineRunning) && s.now.Sub(status.LastUpdateTime.Time) < turnTime
}
