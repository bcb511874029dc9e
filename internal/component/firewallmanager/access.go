package firewallmanager

import (
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
)

const (
	manage   = workload.Read + " create update patch delete"
	maintain = workload.Read + " create update"
)

func seedRBAC(namespace string) []client.Object {
	account := workload.Account{Name: Name, Namespace: namespace}
	grant := account.GrantIn(namespace, Name,
		workload.Rule(firewallv2.GroupVersion.Group,
			"firewalls firewalls/status firewallsets firewallsets/status firewalldeployments firewalldeployments/status", manage),
		workload.Rule("", "secrets serviceaccounts", maintain),
		workload.Rule(rbacv1.GroupName, "roles rolebindings", maintain),
		workload.Rule("coordination.k8s.io", "leases", "get create update"),
		workload.Rule("", "events", "create patch"),
		workload.Rule("events.k8s.io", "events", "create patch"),
		// It publishes the firewall's external IPs, and then wakes the ACL extension.
		workload.Rule("extensions.gardener.cloud", "infrastructures", "get"),
		workload.Rule("extensions.gardener.cloud", "infrastructures/status", "patch"),
		workload.Rule("extensions.gardener.cloud", "extensions", "get update"),
	)
	return append(grant, account.ServiceAccount())
}
