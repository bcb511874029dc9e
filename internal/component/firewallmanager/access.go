package firewallmanager

import (
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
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

// ShootObjects returns what firewall-controller-manager needs in the shoot, until the firewall is freed. The rights also
// serve the firewall, which uses firewall-controller-manager's token.
func ShootObjects() []client.Object {
	objects := workload.Account{Name: Name, Namespace: metav1.NamespaceSystem}.GrantEverywhere("system:"+Name,
		workload.Rule(firewallv2.GroupVersion.Group, "firewallmonitors", manage),
		workload.Rule("metal-stack.io", "clusterwidenetworkpolicies clusterwidenetworkpolicies/status firewalls firewalls/status", manage),
		workload.Rule("", "namespaces", workload.Read+" create"),
		workload.Rule("", "secrets serviceaccounts configmaps", maintain),
		workload.Rule(rbacv1.GroupName, "clusterroles clusterrolebindings", maintain),
		workload.Rule("", "pods", workload.Read),
		workload.Rule("networking.k8s.io", "networkpolicies", workload.Read),
		// It grants the firewall exactly these three rules, and Kubernetes lets it grant only what it holds.
		workload.Rule("", "customresourcedefinitions services endpoints", maintain),
		workload.Rule("apiextensions.k8s.io", "customresourcedefinitions services endpoints", maintain),
		workload.Rule("", "events", rbacv1.VerbAll),
	)
	objects = append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: firewallv2.FirewallShootNamespace}})
	return append(objects, workload.Objects(crds.ShootFirewall())...)
}
