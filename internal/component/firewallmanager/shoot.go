package firewallmanager

import (
	"slices"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
)

const (
	// FirewallDeploymentName is the name of a shoot's FirewallDeployment.
	FirewallDeploymentName = "shoot-firewall"

	firewallNamespace = firewallv2.FirewallShootNamespace
	// userDataAccess is firewall-controller-manager's name for the account whose token it puts into the user data, and for
	// that account's Secret, ClusterRole and ClusterRoleBinding.
	userDataAccess = "firewall-controller-shoot-access-" + FirewallDeploymentName

	// These are the objects that firewall-controller keeps in the namespace firewall.
	nodeExporter     = "node-exporter"
	nftablesExporter = "nftables-exporter"
	dnsCache         = "fqdnstate"
)

// ShootObjects returns what firewall-controller-manager and the firewall need in the shoot, until the firewall is freed.
func ShootObjects() []client.Object {
	// The firewall reads this account's token from the seed, so the two programs cannot have separate rights.
	shared := workload.Account{Name: Name, Namespace: metav1.NamespaceSystem}
	inUserData := workload.Account{Name: userDataAccess, Namespace: firewallNamespace}
	return slices.Concat(
		[]client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: firewallNamespace}}, inUserData.ServiceAccount()},
		sharedRights(shared),
		userDataRights(inUserData),
		writePolicy(shared, inUserData),
		workload.Objects(crds.ShootFirewall()),
	)
}

// sharedRights allow the calls of firewall-controller-manager, and of firewall-controller from v2.0 to v2.5.
func sharedRights(account workload.Account) []client.Object {
	const cache = "list watch"
	everywhere := account.GrantEverywhere("system:"+Name,
		// firewall-controller caches these in all namespaces, and exits if it cannot. It uses only one of the Secrets.
		workload.Rule("", "pods secrets services configmaps", cache),
		workload.Rule(firewallv1.GroupVersion.Group, "clusterwidenetworkpolicies", cache),
		// It reports on Services and policies wherever they are.
		workload.Rule("", "events", "create patch"),
		// A Role would go with a deleted namespace, and a firewall is freed only after its monitor's deletion has been answered.
		workload.Rule(firewallv2.GroupVersion.Group, "firewallmonitors", manage),
		workload.Rule("", "namespaces", cache+" create"),
		workload.Rule(rbacv1.GroupName, "clusterroles clusterrolebindings", "get", userDataAccess),
	)
	return append(everywhere, account.GrantIn(firewallNamespace, Name,
		workload.Rule(firewallv1.GroupVersion.Group, "clusterwidenetworkpolicies/status", "update"),
		// RBAC cannot limit a creation to names. The writePolicy does.
		workload.Rule("", "services endpoints configmaps secrets", "create"),
		workload.Rule("", "services endpoints", "get update", nodeExporter, nftablesExporter),
		workload.Rule("", "configmaps", "update", dnsCache),
		workload.Rule("", "secrets", "get update", userDataAccess),
		workload.Rule("", "serviceaccounts", "get", userDataAccess),
	)...)
}

// userDataRights are the objects on which firewall-controller-manager insists, although firewall-controller does not use
// this account. It writes them only if they differ, even in their order. So it needs neither these rights nor any to write RBAC.
func userDataRights(account workload.Account) []client.Object {
	withTwoGroups := workload.Rule(apiextensionsv1.GroupName, "customresourcedefinitions services endpoints", "get create update list watch")
	withTwoGroups.APIGroups = append(withTwoGroups.APIGroups, corev1.GroupName)
	return account.GrantEverywhere(userDataAccess,
		workload.Rule("", "pods secrets services", workload.Read),
		workload.Rule("", "events", rbacv1.VerbAll),
		withTwoGroups,
		workload.Rule(networkingv1.GroupName, "networkpolicies", workload.Read),
		workload.Rule(firewallv1.GroupVersion.Group, "firewalls firewalls/status clusterwidenetworkpolicies clusterwidenetworkpolicies/status",
			"list get update patch create delete watch"),
	)
}
