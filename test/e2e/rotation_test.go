package e2e_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

func (s *testShoot) podTemplate(ctx context.Context, deployment string) corev1.PodTemplateSpec {
	GinkgoHelper()
	return inSeed[appsv1.Deployment](ctx, s, deployment).Spec.Template
}

// expectFirewallToReport waits for a report that is newer than the call.
func (s *testShoot) expectFirewallToReport(ctx context.Context) {
	GinkgoHelper()
	since := time.Now()
	Eventually(ctx, func(ctx context.Context) []firewallv2.FirewallMonitor {
		return list(ctx, s.Client, &firewallv2.FirewallMonitorList{}).Items
	}).Should(ConsistOf(HaveField("ControllerStatus", HaveValue(HaveField("Updated.Time", BeTemporally(">", since))))))
}

// authorities returns the certificates of the provider's CAs.
func (s *testShoot) authorities(ctx context.Context) (certificates []string) {
	GinkgoHelper()
	for _, secret := range list(ctx, s.sandbox.Seed, &corev1.SecretList{}, client.InNamespace(s.Namespace), client.MatchingLabels{"manager-identity": "provider-metal-controlplane"}).Items {
		if _, ok := secret.Data["ca.key"]; ok {
			certificates = append(certificates, string(secret.Data["ca.crt"]))
		}
	}
	return certificates
}

// endSeedToken leaves what a new signing key leaves: the seed refuses the firewall's token, and the one in its Secret.
func (s *testShoot) endSeedToken(ctx context.Context) (ended string) {
	GinkgoHelper()
	secret := inSeed[corev1.Secret](ctx, s, "firewall-controller-seed-access-shoot-firewall")
	ended = string(secret.Data[corev1.ServiceAccountTokenKey])
	kube.Merge(ctx, s.sandbox.Seed, secret, `{"stringData": {"token": "signed-with-a-former-key"}}`)

	// The API server remembers a good token for ten seconds.
	config := *s.sandbox.SeedConfig
	config.BearerToken = ended
	asFirewall, err := client.New(&config, client.Options{Scheme: s.sandbox.Seed.Scheme(), Mapper: s.sandbox.Seed.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	Eventually(ctx, asFirewall.List).WithArguments(&firewallv2.FirewallList{}, client.InNamespace(s.Namespace)).Should(MatchError(ContainSubstring("Unauthorized")))
	return ended
}

var _ = Describe("A shoot that rotates its credentials", Ordered, long, func() {
	var (
		s              *testShoot
		oldAuthorities []string
		oldAudit       []corev1.Secret
	)

	BeforeAll(func(ctx SpecContext) {
		m := example("forbidden")
		Expect(m.EditInfrastructureConfig(attachStorage)).To(Succeed())
		m.Secret.Data["metalAPIHMac"] = []byte("first-key-of-" + m.Shoot.Name)
		s = newShoot(ctx, landscape, m)
		s.addStrictAudit()
		Expect(s.Reconcile(ctx)).To(Succeed())
		oldAuthorities, oldAudit = s.authorities(ctx), s.auditSecrets(ctx)
		Expect(oldAuthorities).To(HaveLen(3))
	})

	BeforeEach(func() { landscape.Metal.ResetCalls() })

	// The specs that follow need every component to have let go of the old key.
	It("restarts the programs that read the metal-api key at start, and replaces no machine", func(ctx SpecContext) {
		before := map[string]corev1.PodTemplateSpec{}
		for _, name := range []string{"cloud-controller-manager", "firewall-controller-manager", "machine-controller-manager", "duros-controller"} {
			before[name] = s.podTemplate(ctx, name)
		}
		landscape.Metal.AddHMACKey(metalsim.AuthTypeAdmin, "second-key-of-"+s.Name)
		landscape.Metal.RemoveHMACKey(metalsim.AuthTypeAdmin, "first-key-of-"+s.Name)
		s.UpdateManifests(func(m *sandbox.Manifests) { m.Secret.Data["metalAPIHMac"] = []byte("second-key-of-" + s.Name) })

		Expect(s.Reconcile(ctx)).To(Succeed())

		for _, name := range []string{"cloud-controller-manager", "firewall-controller-manager"} {
			Eventually(ctx, s.podTemplate).WithArguments(name).ShouldNot(Equal(before[name]), name)
		}
		for _, name := range []string{"machine-controller-manager", "duros-controller"} {
			Expect(s.podTemplate(ctx, name)).To(Equal(before[name]), name)
		}
		Expect(changes(landscape.Metal)).To(BeEmpty())
	})

	It("gives a new SSH key to the firewall, to metal-ccm and to later nodes, and replaces no machine", func(ctx SpecContext) {
		oldKey := s.firewallSpec(ctx).SSHPublicKeys[0]
		s.RotateSSHKey()

		Expect(s.Reconcile(ctx)).To(Succeed())

		key := string(inSeed[extensionsv1alpha1.Worker](ctx, s, s.Name).Spec.SSHPublicKey)
		Expect(key).NotTo(Equal(oldKey))
		Eventually(s.machines).WithArguments("firewall").Should(ConsistOf(HaveField("Allocation.SSHPubKeys", ConsistOf(key))))
		Eventually(ctx, s.podTemplate).WithArguments("cloud-controller-manager").Should(
			HaveField("Spec.Containers", ConsistOf(HaveField("Env", ContainElement(corev1.EnvVar{Name: "METAL_SSH_PUBLICKEY", Value: key})))))
		Expect(list(ctx, landscape.Seed, &machinev1alpha1.MachineClassList{}, client.InNamespace(s.Namespace)).Items).To(
			ConsistOf(HaveField("ProviderSpec.Raw", ContainSubstring(strings.TrimSpace(key)))))
		Expect(changes(landscape.Metal)).To(BeEmpty())
	})

	expectKubeconfigEverywhere := func(ctx context.Context) {
		GinkgoHelper()
		name := read[extensionsv1alpha1.Cluster](ctx, landscape.Seed, client.ObjectKey{Name: s.Namespace}).Annotations["generic-token-kubeconfig.secret.gardener.cloud/name"]
		Expect(name).NotTo(BeEmpty())
		for _, deployment := range []string{"cloud-controller-manager", "firewall-controller-manager", "machine-controller-manager", "duros-controller"} {
			Expect(json.Marshal(s.podTemplate(ctx, deployment))).To(ContainSubstring(name), deployment)
		}
	}

	It("adds new CAs, rolls only the nodes as Gardener demands, and restarts the firewall's controller once", func(ctx SpecContext) {
		s.StartCARotation()

		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.Reconcile(ctx)).To(Succeed())

		s.expectReadyNodes(ctx, 1)
		Expect(s.changesWithoutExcessReplicas(ctx)).To(HaveExactElements(metalsim.AllocateMachine, metalsim.FreeMachine))
		Expect(s.authorities(ctx)).To(And(HaveLen(6), ContainElements(oldAuthorities)))
		expectKubeconfigEverywhere(ctx)
		s.expectCertificates(ctx)
		s.expectAudited(ctx)
		s.expectEvents(ctx, "Worker", event("FirewallRequested"), event("FirewallRestarted"), event("PoolRolling"))
	})

	It("drops the old CAs and rolls nothing, and its firewall still reaches it", func(ctx SpecContext) {
		s.CompleteCARotation()

		Expect(s.Reconcile(ctx)).To(Succeed())

		s.expectFirewallToReport(ctx)
		Expect(changes(landscape.Metal)).To(BeEmpty())
		Expect(s.authorities(ctx)).To(And(HaveLen(3), HaveEach(Not(BeElementOf(oldAuthorities)))))
		expectKubeconfigEverywhere(ctx)
		s.expectCertificates(ctx)
		s.expectAudited(ctx)
		Expect(s.auditSecrets(ctx)).To(And(HaveLen(len(oldAudit)), HaveEach(Not(BeElementOf(oldAudit)))))
		s.expectCalicoWebhook(ctx)
		Expect(s.WaitForConditions(ctx)).To(Succeed())
		s.expectQuietReconcile(ctx)
		s.expectEvents(ctx, "Worker", event("FirewallRequested"), event("FirewallRestarted"), event("PoolRolling"), event("FirewallRestarted"))
	})

	It("replaces a firewall whose token for the seed has ended, after the health timeout and with a new token", func(ctx SpecContext) {
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.FirewallHealthTimeout = &metav1.Duration{Duration: time.Second}
		})
		Expect(s.Reconcile(ctx)).To(Succeed())
		running := s.firewalls(ctx)[0]
		token := s.endSeedToken(ctx)

		By("letting the firewall's last report grow old")
		monitor := &firewallv2.FirewallMonitor{ObjectMeta: metav1.ObjectMeta{Namespace: firewallv2.FirewallShootNamespace, Name: running.Name}}
		// The patch is repeated, because a report that was under way when the token ended may overwrite it.
		Eventually(ctx, func(ctx context.Context) ([]firewallv2.Firewall, error) {
			err := s.Client.Patch(ctx, monitor, kube.MergePatch(`{"controllerStatus": {"lastRunAgainstSeed": "2020-01-01T00:00:00Z"}}`))
			return s.firewalls(ctx), client.IgnoreNotFound(err)
		}).Should(ConsistOf(And(
			HaveField("Name", Not(Equal(running.Name))),
			Satisfy(func(fw firewallv2.Firewall) bool {
				return firewallv2.EvaluateFirewallStatus(&fw, 0, 0).Result == firewallv2.FirewallStatusReady
			}),
		)))
		Expect(changes(landscape.Metal)).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine))
		Expect(s.events(ctx, "FirewallDeployment")).To(And(ContainElement(event("FirewallAccessRenewed", "token")), Not(ContainElement(ContainSubstring(token)))))
		Expect(os.ReadFile(landscape.Provider.LogFile)).NotTo(ContainSubstring(token))
	})

	It("can be deleted with the new credentials, although its strict audit has lost its receiver", func(ctx SpecContext) {
		receiver := fixture.NewReceiver()
		s.referTo(auditToken, fixture.CA(receiver.Server))
		s.addStrictAudit(metalv1alpha1.AuditOutput{Type: "https", URL: receiver.URL, CAResourceName: "ca"})
		Expect(s.Reconcile(ctx)).To(Succeed())
		receiver.Close()

		Expect(s.Delete(ctx)).To(Succeed())
		s.expectNothingLeft()
	})
})
