package e2e_test

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// testBastion is a Bastion, with what gardenlet and gardenctl do to it.
type testBastion struct {
	*extensionsv1alpha1.Bastion

	s   *testShoot
	key fixture.SSHKey
}

func (s *testShoot) newBastion(ctx context.Context, ranges ...string) *testBastion {
	GinkgoHelper()
	key := fixture.NewSSHKey()
	object := &extensionsv1alpha1.Bastion{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, GenerateName: "cli-", Annotations: map[string]string{"gardener.cloud/operation": "reconcile"}},
		Spec:       fixture.BastionSpec(key.Authorized(), ranges...),
	}
	Expect(s.sandbox.Seed.Create(ctx, object)).To(Succeed())
	return &testBastion{Bastion: object, s: s, key: key}
}

func (b *testBastion) get(ctx context.Context) error {
	return b.s.sandbox.Seed.Get(ctx, client.ObjectKeyFromObject(b), b.Bastion)
}

func (b *testBastion) edit(ctx context.Context, spec extensionsv1alpha1.BastionSpec) {
	GinkgoHelper()
	before := b.DeepCopy()
	b.Spec, b.Annotations = spec, map[string]string{"gardener.cloud/operation": "reconcile"}
	Expect(b.s.sandbox.Seed.Patch(ctx, b.Bastion, client.MergeFrom(before))).To(Succeed())
}

func (b *testBastion) expectReady(ctx context.Context) *testBastion {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		g.Expect(b.get(ctx)).To(Succeed())
		g.Expect(health.CheckExtensionObject(b.Bastion)).To(Succeed())
	}).Should(Succeed())
	return b
}

func (b *testBastion) expectDeleted(ctx context.Context) {
	GinkgoHelper()
	Expect(client.IgnoreNotFound(b.s.sandbox.Seed.Delete(ctx, b.Bastion))).To(Succeed())
	Eventually(ctx, b.get).Should(MatchError(ContainSubstring("not found")))
}

func (b *testBastion) expectNothingInSeed(ctx context.Context) {
	GinkgoHelper()
	for _, object := range []client.Object{&resourcesv1alpha1.ManagedResource{}, &extensionsv1alpha1.DNSRecord{}} {
		Expect(b.s.sandbox.Seed.Get(ctx, b.s.key(b.objectName()), object)).To(MatchError(ContainSubstring("not found")))
	}
	Expect(list(ctx, b.s.sandbox.Seed, &corev1.SecretList{}, client.InNamespace(b.Namespace)).Items).NotTo(ContainElement(HaveField("Name", ContainSubstring(b.objectName()))))
}

func (b *testBastion) objectName() string { return bastion.Name(b.Bastion) }

func (b *testBastion) inShoot() client.ObjectKey {
	return client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: b.objectName()}
}

func (b *testBastion) serviceTag() string {
	return clusterIDKey + "/namespace/service=" + b.s.id() + "/kube-system/" + b.objectName()
}

func (b *testBastion) hostKey(ctx context.Context) ssh.PublicKey {
	GinkgoHelper()
	signer, err := ssh.ParsePrivateKey(inSeed[corev1.Secret](ctx, b.s, b.objectName()).Data["host_key"])
	Expect(err).NotTo(HaveOccurred())
	return signer.PublicKey()
}

// sshToNode runs OpenSSH through the jump host, which must show the host key that the seed holds.
func (b *testBastion) sshToNode(ctx context.Context) (string, error) {
	GinkgoHelper()
	address, err := b.s.Kubelet.Resolve(ctx, b.objectName()+".kube-system:22")
	if err != nil {
		return "", err
	}
	host, port, _ := strings.Cut(address, ":")
	config := writeFile("config", fmt.Sprintf(`
Host bastion
  HostName %s
  Port %s
  HostKeyAlias bastion
  StrictHostKeyChecking yes
  UserKnownHostsFile %s
Host *
  IdentityFile %s
  IdentitiesOnly yes
  BatchMode yes
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
`, host, port, writeFile("known_hosts", "bastion "+string(ssh.MarshalAuthorizedKey(b.hostKey(ctx)))), b.key.File))
	command := exec.CommandContext(ctx, "ssh", "-F", config, "-J", "gardener@bastion", "-p", strconv.Itoa(b.s.NodeSSH.Number), "gardener@127.0.0.1", "true")
	command.Env = append(command.Environ(), "SHELL=/bin/sh", "SSH_AUTH_SOCK=")
	output, err := command.CombinedOutput()
	return string(output), err
}
