package e2e_test

import (
	"context"
	"os"
	"strconv"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/checklist"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const office = "192.0.2.0/24"

// bastionSpecs need an awake shoot with a default external network, and leave it as it was.
func bastionSpecs(shoot func() *testShoot) {
	var (
		s             *testShoot
		first, second *testBastion
	)
	jump := func(ctx context.Context, b *testBastion, key fixture.SSHKey) (string, error) {
		return b.ssh(ctx, key, "-J", "gardener@bastion", "-p", strconv.Itoa(s.NodeSSH.Number), "gardener@127.0.0.1", "true")
	}
	hold := func(ctx context.Context, in client.Client, object client.Object) (release func()) {
		Expect(in.Patch(ctx, object, client.RawPatch("application/json-patch+json", []byte(`[{"op":"add","path":"/metadata/finalizers","value":["example.com/hold"]}]`)))).To(Succeed())
		return func() { Expect(in.Patch(ctx, object, mergePatch(`{"metadata":{"finalizers":null}}`))).To(Succeed()) }
	}
	waitsFor := func(what string) OmegaMatcher {
		return And(Not(BeNil()), HaveField("Description", ContainSubstring(what)))
	}

	BeforeAll(func(ctx SpecContext) {
		s = shoot()
		fixture.ServeNode(s.NodeSSH.Address())
		first, second = s.newBastion(ctx, office, "2001:db8::/64"), s.newBastion(ctx, office)
	})

	It("become ready side by side, each with an IP and a name", func(ctx SpecContext) {
		external := inSeed[extensionsv1alpha1.DNSRecord](ctx, s, s.Name+"-external")
		for _, b := range []*testBastion{first, second} {
			ingress := b.expectReady(ctx).Status.Ingress
			Expect(s.ips()).To(HaveKeyWithValue(ingress.IP, ConsistOf(b.serviceTag())))
			Expect(ingress.Hostname).To(Equal(b.objectName() + "." + *s.Object().Spec.DNS.Domain))
			Expect(inSeed[extensionsv1alpha1.DNSRecord](ctx, s, b.objectName()).Spec).To(And(HaveField("Name", ingress.Hostname),
				HaveField("Values", ConsistOf(ingress.IP)), HaveField("Type", external.Spec.Type), HaveField("SecretRef", external.Spec.SecretRef)))
			Expect(read[corev1.Service](ctx, s.Client, b.inShoot()).Spec).To(And(HaveField("LoadBalancerSourceRanges", ConsistOf(office)), HaveField("HealthCheckNodePort", BeZero()),
				HaveField("Ports", HaveExactElements(And(HaveField("Port", int32(22)), HaveField("NodePort", BeZero()))))))
		}
		objects := s.deployed(ctx, first.objectName())
		deployment := fixture.Named[*appsv1.Deployment](objects, first.objectName())
		checklist.ExpectDeployment(deployment, objects)
		Expect(deployment.Spec.Template.Spec.Containers[0].Args).To(ContainElement("--node-network=" + s.networks()[0].Prefixes[0]))
	})

	It("let OpenSSH through to a node, by -J and by -W", func(ctx SpecContext) {
		Expect(jump(ctx, first, first.key)).To(HaveSuffix(fixture.NodeGreeting))
		Expect(second.ssh(ctx, second.key, "-o", `ProxyCommand=ssh -F "$SSH_CONFIG" -W[%h]:%p gardener@bastion`,
			"-p", strconv.Itoa(s.NodeSSH.Number), "gardener@localhost", "true")).To(HaveSuffix(fixture.NodeGreeting))
		Expect(os.ReadFile(s.Kubelet.LogFile(metav1.NamespaceSystem, "bastion"))).To(ContainSubstring(
			`"key":"` + ssh.FingerprintSHA256(first.key.PublicKey()) + `","target":"` + s.NodeSSH.Address()))
	})

	It("refuse OpenSSH a wrong key, a shell, another port, another address and a way back", func(ctx SpecContext) {
		expectRefusal := func(message string, key fixture.SSHKey, args ...string) {
			GinkgoHelper()
			output, err := first.ssh(ctx, key, append(args, "gardener@bastion")...)
			Expect(err).To(MatchError("exit status 255"))
			Expect(output).To(ContainSubstring(message))
		}
		expectRefusal("Permission denied (publickey)", second.key, "-W", s.NodeSSH.Address())
		expectRefusal("only forwards", first.key, "-A")
		expectRefusal("only port", first.key, "-W", binary.LoopbackAddress())
		expectRefusal("outside the node network", first.key, "-W", "127.0.0.2:"+strconv.Itoa(s.NodeSSH.Number))
		expectRefusal("remote port forwarding failed", first.key, "-N", "-o", "ExitOnForwardFailure=yes", "-R", binary.LoopbackAddress()+":"+s.NodeSSH.Address())
	})

	It("keep their IP and host key through changed ranges and a new pod", func(ctx SpecContext) {
		ip, hostKey := first.Status.Ingress.IP, first.hostKey(ctx)
		first.edit(ctx, fixture.BastionSpec(first.key.Authorized(), "192.0.2.7/32"))
		Expect(first.expectReady(ctx).Status.Ingress.IP).To(Equal(ip))
		Expect(read[corev1.Service](ctx, s.Client, first.inShoot()).Spec).To(And(HaveField("LoadBalancerSourceRanges", ConsistOf("192.0.2.7/32")), HaveField("LoadBalancerIP", ip)))

		ours := client.MatchingLabels{"app.kubernetes.io/instance": first.objectName()}
		pod := list(ctx, s.Client, &corev1.PodList{}, ours).Items[0]
		Expect(s.Client.Delete(ctx, &pod)).To(Succeed())
		Eventually(ctx, s.Client.Get).WithArguments(client.ObjectKeyFromObject(&pod), &pod).Should(MatchError(ContainSubstring("not found")))
		Eventually(ctx, jump).WithArguments(first, first.key).Should(HaveSuffix(fixture.NodeGreeting))
		Expect(first.hostKey(ctx)).To(Equal(hostKey))
	})

	It("never open to the world when the last IPv4 range goes", func(ctx SpecContext) {
		first.edit(ctx, fixture.BastionSpec(first.key.Authorized(), "2001:db8::/64"))
		Eventually(ctx, first.lastError).Should(report(gardencorev1beta1.ErrorConfigurationProblem, "needs an IPv4 range"))
		Eventually(ctx, first.opening).Should(Equal(closed))
	})

	It("go only after their Service, their IPs and their DNS record, and spare an IP that another Service names", func(ctx SpecContext) {
		// The IPs are left to the provider. metal-ccm would see to them as soon as the Service is closed.
		cutOffCloudController()
		ip, stray, shared := first.Status.Ingress.IP, s.allocateIP("ephemeral", first.serviceTag()), s.allocateIP("ephemeral", first.serviceTag())
		heir := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "heir"},
			Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, LoadBalancerIP: shared, Ports: []corev1.ServicePort{{Port: 80}}},
		}
		Expect(s.Client.Create(ctx, heir)).To(Succeed())
		releaseService := hold(ctx, s.Client, read[corev1.Service](ctx, s.Client, first.inShoot()))
		releaseRecord := hold(ctx, landscape.Seed, inSeed[extensionsv1alpha1.DNSRecord](ctx, s, first.objectName()))

		first.delete(ctx)
		Eventually(ctx, first.lastError).Should(waitsFor("its Service"))
		Expect(s.ips()).To(HaveKey(ip))
		releaseService()
		Eventually(ctx, first.lastError).Should(waitsFor("the DNS record"))
		releaseRecord()
		first.expectDeleted(ctx)

		first.expectNothingInSeed(ctx)
		Expect(s.Client.Get(ctx, first.inShoot(), &corev1.Secret{})).To(MatchError(ContainSubstring("not found")))
		Expect(s.ips()).NotTo(Or(HaveKey(ip), HaveKey(stray)))
		Expect(s.ips()).To(HaveKeyWithValue(shared, ConsistOf(s.serviceTag("heir"))))
		s.expectEvents(ctx, "Bastion", event("IPFreed", ip), event("IPFreed", stray), event("IPReleased", shared))
		Expect(jump(ctx, second, second.key)).To(HaveSuffix(fixture.NodeGreeting))
	})

	It("go by force while their Service is stuck and metal-api is down", func(ctx SpecContext) {
		ip := second.Status.Ingress.IP
		endOutage := outage()
		Expect(landscape.Seed.Patch(ctx, second.Bastion, mergePatch(`{"metadata":{"annotations":{"confirmation.gardener.cloud/force-deletion":"true"}}}`))).To(Succeed())
		second.expectDeleted(ctx)
		Expect(s.ips()).To(HaveKey(ip))
		endOutage()
		Eventually(s.ips).ShouldNot(HaveKey(ip))
	})

	It("serve a failed shoot without a name, and have their record deleted again at its next reconcile", func(ctx SpecContext) {
		earlier := s.newBastion(ctx, office).expectReady(ctx)
		release := hold(ctx, landscape.Seed, inSeed[extensionsv1alpha1.DNSRecord](ctx, s, earlier.objectName()))
		cluster := read[extensionsv1alpha1.Cluster](ctx, landscape.Seed, client.ObjectKey{Name: s.Namespace})
		Expect(landscape.Seed.Patch(ctx, cluster, mergePatch(`{"spec":{"shoot":{"status":{"lastOperation":{"state":"Failed"}}}}}`))).To(Succeed())
		earlier.expectDeleted(ctx)
		asked := inSeed[extensionsv1alpha1.DNSRecord](ctx, s, earlier.objectName()).Annotations["gardener.cloud/timestamp"]

		b := s.newBastion(ctx, office).expectReady(ctx)
		Expect(b.Status.Ingress).To(And(HaveField("IP", Not(BeEmpty())), HaveField("Hostname", "")))
		// A hibernated shoot's migration would wait for metal-ccm without this.
		Expect(read[corev1.Service](ctx, s.Client, b.inShoot()).Annotations).To(HaveKey("resources.gardener.cloud/finalize-deletion-after"))
		b.delete(ctx)

		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(inSeed[extensionsv1alpha1.DNSRecord](ctx, s, earlier.objectName()).Annotations["gardener.cloud/timestamp"]).NotTo(Equal(asked))
		release()
		b.expectDeleted(ctx)
	})

	It("are refused without a key", func(ctx SpecContext) {
		s.createBastion(ctx, fixture.BastionSpec("", office)).expectRefused(ctx, "holds no public key")
	})
}

var _ = Describe("A Bastion", func() {
	It("is refused on a workerless shoot", func(ctx SpecContext) {
		s := newShoot(ctx, landscape, example())
		cluster := read[extensionsv1alpha1.Cluster](ctx, landscape.Seed, client.ObjectKey{Name: s.Namespace})
		Expect(landscape.Seed.Patch(ctx, cluster, mergePatch(`{"spec":{"shoot":{"spec":{"provider":{"workers":null,"infrastructureConfig":null}}}}}`))).To(Succeed())
		s.newBastion(ctx, office).expectRefused(ctx, "workerless")
	})
})
