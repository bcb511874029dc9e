package shootenv

import (
	"context"
	"fmt"
	"net/url"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

// tokenSecret names the firewalls' ServiceAccount in the seed, and the Secret with its token.
const tokenSecret = "firewall-controller-seed-access-" + firewall.DeploymentName

// issueToken stands in for the seed's kube-controller-manager.
func (e *Env) issueToken(ctx context.Context) string {
	GinkgoHelper()
	request := &authenticationv1.TokenRequest{}
	Expect(e.Seed.SubResource("token").Create(ctx, kube.Read[corev1.ServiceAccount](ctx, e.Seed, e.Namespace, tokenSecret), request)).To(Succeed())
	e.setToken(ctx, request.Status.Token)
	return request.Status.Token
}

func (e *Env) setToken(ctx context.Context, token string) {
	GinkgoHelper()
	secret := kube.Read[corev1.Secret](ctx, e.Seed, e.Namespace, tokenSecret)
	secret.Data = map[string][]byte{corev1.ServiceAccountTokenKey: []byte(token)}
	Expect(e.Client.Update(ctx, secret)).To(Succeed())
}

// Token returns the token that the seed offers to new firewalls.
func (e *Env) Token(ctx context.Context) string {
	GinkgoHelper()
	return string(kube.Read[corev1.Secret](ctx, e.Seed, e.Namespace, tokenSecret).Data[corev1.ServiceAccountTokenKey])
}

// EndToken leaves a token that the seed refuses, as a new signing key does.
func (e *Env) EndToken(ctx context.Context) {
	GinkgoHelper()
	e.setToken(ctx, "signed-with-a-former-key")
}

// userData has the form that firewall-controller-manager writes.
func userData(token string) string {
	kubeconfig := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "seed",
		"contexts": [{"name": "seed", "context": {"cluster": "seed", "user": "seed"}}],
		"clusters": [{"name": "seed", "cluster": {"server": "https://api.seed.sandbox.test"}}],
		"users": [{"name": "seed", "user": {"token": %q}}]}`, token)
	return `{"storage":{"files":[{"path":"/etc/firewall-controller/.seed-kubeconfig","contents":{"source":"data:,` + url.PathEscape(kubeconfig) + `"}}]}}`
}
