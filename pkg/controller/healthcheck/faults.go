package healthcheck

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

func (s *snapshot) firewallIsHealthy() bool {
	if s.firewallDeployment == nil {
		return false
	}
	verdict, err := judgeFirewalls(s.firewallDeployment, s.firewalls.Items)
	return err == nil && verdict.Status != gardencorev1beta1.ConditionFalse
}

// firewallHasLostAccess passes over a firewall that is down as well, because the lesser fault would hide the outage.
func (s *snapshot) firewallHasLostAccess() bool {
	return s.firewallDeployment != nil && slices.ContainsFunc(s.firewalls.Items, func(fw firewallv2.Firewall) bool {
		_, isDead := accessOf(s.firewallDeployment, fw)
		failing, _ := firewall.FailingCondition(fw.Status.Conditions)
		return isDead && !slices.Contains([]firewallv2.ConditionType{firewallv2.FirewallCreated, firewallv2.FirewallReady, firewallv2.FirewallControllerConnected}, failing)
	})
}

// keptServers leaves out a shoot in deletion, which frees them.
func (s *snapshot) keptServers() (count int) {
	if s.isDormant() || (s.shoot != nil && s.shoot.DeletionTimestamp != nil) {
		return 0
	}
	for _, server := range surplus.KeptOn(s.pools.Items) {
		count += oneIf(needsDecision(server))
	}
	return count
}

// auditIsFailing leaves out the phases in which the API server is stopped, or the health check no longer runs.
func (s *snapshot) auditIsFailing() bool {
	phase := shoot.PhaseOf(s.shoot)
	if s.shoot == nil || phase.IsShuttingDown() || phase.WasHibernated() || shoot.IsMigrating(s.shoot) || isBeingCreated(s.shoot.Status.LastOperation) {
		return false
	}
	return slices.ContainsFunc(s.resources, func(object extensionsv1alpha1.Object) bool {
		extension, isAudit := object.(*extensionsv1alpha1.Extension)
		return isAudit && extension.DeletionTimestamp == nil && losesAuditEvents(extension)
	})
}

// credentialsAreRejected reads the stored errors. Gardener does not retry such a failure, so a counter of calls would soon be flat.
func (s *snapshot) credentialsAreRejected() bool {
	var failures []string
	for _, object := range s.resources {
		if last := object.GetExtensionStatus().GetLastError(); last != nil {
			failures = append(failures, last.Description)
		}
	}
	for i := range s.machines.Items {
		failures = append(failures, failureOfMachine(&s.machines.Items[i]))
	}
	for _, fw := range s.firewalls.Items {
		failures = append(failures, failureOfFirewall(fw))
	}
	return !s.isDormant() && slices.ContainsFunc(failures, func(failure string) bool {
		return failure != "" && (metal.Mentions(failure, metal.WrongCredentials) || metal.Mentions(failure, metal.MissingRole))
	})
}

func failureOfMachine(machine *machinev1alpha1.Machine) string {
	if last := machine.Status.LastOperation; last.State == machinev1alpha1.MachineStateFailed {
		return last.Description
	}
	return ""
}

func failureOfFirewall(fw firewallv2.Firewall) string {
	if created := fw.Status.Conditions.Get(firewallv2.FirewallCreated); created != nil && created.Status == firewallv2.ConditionFalse {
		return created.Message
	}
	return ""
}
