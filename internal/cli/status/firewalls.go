package status

import (
	"cmp"
	"fmt"
	"slices"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

func (v *view) judgeFirewalls() {
	unclaimed := v.ownServers(metal.Machine.IsFirewallOf)
	slices.SortFunc(v.firewalls, func(a, b firewallv2.Firewall) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, fw := range v.firewalls {
		id := ptr.Deref(fw.Status.MachineStatus, firewallv2.MachineStatus{}).MachineID
		server := v.claim(&unclaimed, id, func(server metal.Machine) bool { return server.Name == fw.Name && cmp.Or(id, server.ID) == server.ID })
		v.Firewalls = append(v.Firewalls, Firewall{Name: fw.Name, Phase: string(fw.Status.Phase), Ready: firewall.IsReady(fw), Server: server})
		if fw.DeletionTimestamp != nil {
			v.wait("the deletion of Firewall "+fw.Name, "its server to be freed")
			continue
		}
		v.judgeServer("Firewall "+fw.Name, server)
		v.judgeFirewall(fw, server)
	}
	for _, server := range unclaimed {
		v.Firewalls = append(v.Firewalls, Firewall{Server: v.describe(server)})
		if !v.mayLackObject(server, kindFirewalls) {
			v.trouble(fmt.Sprintf("firewall %s (%s)", server.ID, server.Name), "has the shoot's tag but no Firewall, so nothing configures it")
		}
	}
	if len(v.firewalls) == 0 && len(v.machines) > 0 && v.Phase == Running && v.unread[kindFirewalls] == nil {
		v.trouble("the shoot", "has Machines but no Firewall")
	}
}

func (v *view) judgeFirewall(fw firewallv2.Firewall, server *Server) {
	// firewall-controller-manager stops in hibernation, and a firewall loses its API server in a deletion.
	if firewall.IsReady(fw) || v.Phase == Hibernating || v.Phase == Hibernated || v.Phase == Deleting {
		return
	}
	subject := "Firewall " + fw.Name
	if v.replacesOlder(fw) {
		subject += " in the firewall's roll"
	}
	failing, explanation := firewall.FailingCondition(fw.Status.Conditions)
	refusal := ptr.Deref(fw.Status.Conditions.Get(firewallv2.FirewallCreated), firewallv2.Condition{})
	switch {
	case server == nil && v.blockOnShortage(subject, fw.Spec.Size, refusal.Message):
	case server == nil && refusal.Status == firewallv2.ConditionFalse:
		v.trouble(subject, "has no server: %s", refusal.Message)
	case fw.Status.Phase == "", fw.Status.Phase == firewallv2.FirewallPhaseCreating:
		v.wait(subject, "its installation: %s", explanation)
	case failing == firewallv2.FirewallDistanceConfigured:
		v.wait(subject, "the traffic to move to it: %s", explanation)
	case v.Phase != Running:
		v.wait(subject, "the control plane: %s", explanation)
	default:
		v.trouble(subject, "is not ready: %s", explanation)
	}
}

// replacesOlder reports whether an older Firewall belongs to another FirewallSet.
func (v *view) replacesOlder(fw firewallv2.Firewall) bool {
	setOf := func(fw firewallv2.Firewall) string {
		return ptr.Deref(metav1.GetControllerOf(&fw), metav1.OwnerReference{}).Name
	}
	return slices.ContainsFunc(v.firewalls, func(other firewallv2.Firewall) bool {
		return setOf(other) != setOf(fw) && other.CreationTimestamp.Before(&fw.CreationTimestamp)
	})
}
