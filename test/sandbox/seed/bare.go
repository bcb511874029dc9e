package seed

import (
	"bytes"
	"context"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
)

// StartBare starts the API server with Gardener's CRDs, and stands in for the other extensions. No controller and no
// pod runs. The provider's requests are audited if the caller runs it with ProviderKubeconfig, and its webhooks are
// reached at the address.
func StartBare(ctx context.Context, options Options, webhookAddress string) (*Seed, error) {
	s := &Seed{Options: options, Host: "api." + options.Name + ".sandbox.test"}
	// With thousands of shoots, the API server would otherwise take three times what it holds.
	err := s.startCluster(ctx, func(context.Context, string) (string, error) { return webhookAddress, nil }, process.RareCollections, "GOMEMLIMIT=10GiB")
	if err == nil {
		err = s.installCRDs(ctx)
	}
	if err == nil {
		err = s.addSeedObjects(ctx)
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// ProviderKubeconfig returns the provider's namespace, and a kubeconfig with its name and every right.
func (s *Seed) ProviderKubeconfig(ctx context.Context) (namespace string, kubeconfig []byte, err error) {
	namespace = s.providerNamespace()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: providerName}}
	if err := Create(ctx, s.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, account, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: providerName},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: providerName}},
	}); err != nil {
		return "", nil, err
	}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * time.Hour / time.Second))}}
	if err := s.Client.SubResource("token").Create(ctx, account, token); err != nil {
		return "", nil, err
	}
	admin, err := os.ReadFile(s.Kubeconfig)
	return namespace, bytes.ReplaceAll(admin, []byte(s.Config.BearerToken), []byte(token.Status.Token)), err
}
