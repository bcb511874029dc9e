package cloudcontroller

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// ShootObjects returns metal-ccm's rights in the shoot.
func ShootObjects(s *shoot.Shoot) []client.Object {
	account := workload.Account{Name: Name, Namespace: metav1.NamespaceSystem}
	everywhere := []rbacv1.PolicyRule{
		workload.Rule("", "nodes services", workload.Read+" update"),
		workload.Rule("", "events", "create patch update"),
		workload.Rule("authentication.k8s.io", "tokenreviews", "create"),
		workload.Rule("authorization.k8s.io", "subjectaccessreviews", "create"),
	}
	const own = "get list create update delete"
	var inMetalLB []client.Object
	if s.UsesCilium() {
		everywhere = append(everywhere,
			workload.Rule("cilium.io", "ciliumbgppeeringpolicies ciliumloadbalancerippools", own),
			// Cilium 1.19 reads only these, which a newer metal-ccm writes in place of the policies.
			workload.Rule("cilium.io", "ciliumbgpclusterconfigs ciliumbgppeerconfigs ciliumbgpadvertisements ciliumbgpnodeconfigoverrides", own),
		)
	} else {
		inMetalLB = account.GrantIn(metallb.Namespace, Name, workload.Rule(metallb.Group, "bgppeers ipaddresspools bgpadvertisements", own))
	}
	return slices.Concat(
		inMetalLB,
		account.GrantEverywhere(Name, everywhere...),
		account.GrantIn(metav1.NamespaceSystem, Name,
			workload.Rule("coordination.k8s.io", "leases", "get create update"),
			workload.Rule("", "configmaps", workload.Read, "extension-apiserver-authentication"),
			// For --use-service-account-credentials.
			workload.Rule("", "serviceaccounts", "get create"),
			workload.Rule("", "serviceaccounts/token", "create"),
		),
	)
}
