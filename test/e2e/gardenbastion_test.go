package e2e_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	operationsv1alpha1 "github.com/gardener/gardener/pkg/apis/operations/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// gardenBastion is a Bastion in the garden, which gardenlet's controller carries to the seed.
type gardenBastion struct {
	*operationsv1alpha1.Bastion

	garden *sandbox.Garden
	inSeed *testBastion
}

func newGardenBastion(ctx context.Context, garden *sandbox.Garden, s *testShoot) *gardenBastion {
	GinkgoHelper()
	key := fixture.NewSSHKey()
	object := &operationsv1alpha1.Bastion{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Object().Namespace, GenerateName: "cli-"},
		Spec: operationsv1alpha1.BastionSpec{
			ShootRef:     corev1.LocalObjectReference{Name: s.Name},
			SSHPublicKey: key.Authorized(),
			Ingress:      []operationsv1alpha1.BastionIngressPolicy{{IPBlock: networkingv1.IPBlock{CIDR: office}}},
		},
	}
	Expect(garden.Client.Create(ctx, object)).To(Succeed())
	inSeed := &extensionsv1alpha1.Bastion{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: object.Name}}
	return &gardenBastion{Bastion: object, garden: garden, inSeed: &testBastion{Bastion: inSeed, s: s, key: key}}
}

func (b *gardenBastion) get(ctx context.Context) (*operationsv1alpha1.Bastion, error) {
	return b.Bastion, b.garden.Client.Get(ctx, client.ObjectKeyFromObject(b), b.Bastion)
}

func (b *gardenBastion) expectToLeadToNode(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, b.get).Should(HaveField("Status.Conditions", ConsistOf(And(
		HaveField("Type", operationsv1alpha1.BastionReady), HaveField("Status", gardencorev1beta1.ConditionTrue),
	))))
	host, s := b.inSeed, b.inSeed.s
	Expect(host.get(ctx)).To(Succeed())
	Expect(s.ips()).To(HaveKeyWithValue(b.Status.Ingress.IP, ConsistOf(host.serviceTag())))
	Expect(read[corev1.Service](ctx, s.Client, host.inShoot()).Spec.LoadBalancerSourceRanges).To(ConsistOf(office))
	Expect(host.sshToNode(ctx)).To(HaveSuffix(fixture.NodeGreeting))
}

func (b *gardenBastion) expectGone(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func(ctx context.Context) error {
		_, err := b.get(ctx)
		return err
	}).Should(Satisfy(apierrors.IsNotFound))
	Expect(b.inSeed.get(ctx)).To(Satisfy(apierrors.IsNotFound))
	b.inSeed.expectNothingInSeed(ctx)
	Expect(b.inSeed.s.ips()).NotTo(HaveKey(b.Status.Ingress.IP))
}
