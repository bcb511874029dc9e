package garden

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

// authorizeExtensions waits for the namespace in which gardenlet keeps the ServiceAccounts of a seed's extensions.
// Gardener's seed authorizer does not run here, so a role grants them a small part of what that allows.
func (g *Garden) authorizeExtensions(ctx context.Context, seedName string) error {
	namespace := gardenerutils.ComputeGardenNamespace(seedName)
	if err := g.WaitFor(ctx, "gardener-controller-manager to create the seed's namespace", func(ctx context.Context) error {
		return g.Client.Get(ctx, client.ObjectKey{Name: namespace}, &corev1.Namespace{})
	}); err != nil {
		return err
	}
	role := metav1.ObjectMeta{Name: namespace + ":extensions"}
	return seed.Create(ctx, g.Client,
		&rbacv1.ClusterRole{ObjectMeta: role, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{gardencorev1beta1.GroupName}, Resources: []string{"shoots"}, Verbs: []string{"get"}},
			{APIGroups: []string{gardencorev1beta1.GroupName}, Resources: []string{"shoots/status"}, Verbs: []string{"patch"}},
		}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: role,
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: serviceaccount.MakeNamespaceGroupName(namespace)}},
		},
	)
}
