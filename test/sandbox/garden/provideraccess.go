package garden

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

// ProviderAccess returns the Secret with which a seed's provider reaches the garden. Gardener's seed authorizer does
// not run here, so a role grants a small part of what that allows an extension.
func (g *Garden) ProviderAccess(ctx context.Context, seedName string) (*corev1.Secret, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
		Namespace: gardenerutils.ComputeGardenNamespace(seedName),
		Name:      v1beta1constants.ExtensionGardenServiceAccountPrefix + metalv1alpha1.ExtensionName,
	}}
	role := metav1.ObjectMeta{Name: account.Namespace + ":" + account.Name}
	if err := seed.Create(ctx, g.Client,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: account.Namespace}},
		account,
		&rbacv1.ClusterRole{ObjectMeta: role, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{gardencorev1beta1.GroupName}, Resources: []string{"shoots"}, Verbs: []string{"get"}},
			{APIGroups: []string{gardencorev1beta1.GroupName}, Resources: []string{"shoots/status"}, Verbs: []string{"patch"}},
		}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: role,
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
		},
	); err != nil {
		return nil, err
	}
	return g.accessSecret(ctx, account)
}
