package e2e_test

import (
	"context"
	"net/http"
	"os"
	"os/exec"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/checklist"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

const auditToken = "token-of-the-receivers"

func (s *testShoot) apiServerFlags(ctx context.Context) []string {
	GinkgoHelper()
	return s.podTemplate(ctx, "kube-apiserver").Spec.Containers[0].Args
}

func (s *testShoot) forwarderLog() (string, error) {
	log, err := os.ReadFile(s.sandbox.PodLogFile(s.Namespace, "audit-forwarder"))
	return string(log), err
}

func (s *testShoot) auditSecrets(ctx context.Context) []corev1.Secret {
	return list(ctx, s.sandbox.Seed, &corev1.SecretList{}, client.InNamespace(s.Namespace), client.MatchingLabels{"manager-identity": "provider-metal-audit"}).Items
}

func (s *testShoot) referTo(token string, ca []byte) {
	s.UpdateManifests(func(m *sandbox.Manifests) {
		m.Shoot.Spec.Resources = []gardencorev1beta1.NamedResourceReference{
			{Name: "token", ResourceRef: autoscalingv1.CrossVersionObjectReference{APIVersion: "v1", Kind: "Secret", Name: "receivers"}},
			{Name: "ca", ResourceRef: autoscalingv1.CrossVersionObjectReference{APIVersion: "v1", Kind: "ConfigMap", Name: "receivers"}},
		}
		m.Resources = append(m.Resources,
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "receivers"}, Data: map[string][]byte{"token": []byte(token)}},
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "receivers"}, Data: map[string]string{"ca.crt": string(ca)}})
	})
}

// auditSpecs need an awake shoot without the extension, and leave it so.
func auditSpecs(shoot func() *testShoot) {
	var (
		s       *testShoot
		splunk  *fixture.Splunk
		archive *fixture.Receiver
	)
	create := func(ctx context.Context, name string) (string, error) {
		output, err := exec.CommandContext(ctx, binary.Kubectl(ctx), "--kubeconfig="+s.Kubeconfig, "--cache-dir="+GinkgoT().TempDir(), "create", "configmap", name).CombinedOutput()
		return string(output), err
	}
	outputs := func() []metalv1alpha1.AuditOutput {
		return []metalv1alpha1.AuditOutput{
			{Type: "splunk", URL: splunk.URL, Index: "shoots", TokenResourceName: "token", CAResourceName: "ca"},
			{Type: "https", URL: archive.URL, CAResourceName: "ca"},
		}
	}
	BeforeAll(func() {
		s, archive = shoot(), fixture.NewReceiver()
		splunk = fixture.NewSplunk(fixture.SplunkSettings{Token: auditToken, Index: "shoots", Acknowledgment: true})
	})

	It("leaves the shoot alone until it is asked for", func(ctx SpecContext) {
		Expect(s.apiServerFlags(ctx)).To(BeEmpty())
		Expect(s.auditSecrets(ctx)).To(BeEmpty())
	})

	It("brings a kubectl create to all three outputs", func(ctx SpecContext) {
		s.referTo("\ufeff"+auditToken+"\r\n", fixture.CA(splunk.Server))
		s.addStrictAudit(outputs()...)
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.apiServerFlags(ctx)).To(ContainElements("--audit-webhook-mode=blocking-strict", "--audit-webhook-truncate-max-event-size=8388608"))

		Expect(create(ctx, "by-kubectl")).To(ContainSubstring("created"))

		written := And(ContainSubstring(`"name":"by-kubectl"`), ContainSubstring(`"userAgent":"kubectl`), ContainSubstring(`"stage":"ResponseComplete"`))
		Eventually(archive.Lines).Should(ContainElement(And(written, HavePrefix(`{"level":"Metadata"`))))
		Eventually(splunk.Lines).Should(ContainElement(And(written, HavePrefix(`{"host":"`+s.Namespace+`","index":"shoots","event":{`))))
		Eventually(s.forwarderLog).Should(written)
		Eventually(splunk.Acknowledged).ShouldNot(BeZero())
	})

	It("meets the checklist, reaches only public networks and the operator's, and reports", func(ctx SpecContext) {
		objects := s.deployed(ctx, forwarderName)
		forwarder := fixture.Named[*appsv1.Deployment](objects, forwarderName)
		checklist.ExpectDeployment(forwarder, objects)
		Expect(forwarder.Spec.Template.Labels).To(Equal(map[string]string{
			"app": forwarderName, "gardener.cloud/role": "controlplane",
			"networking.gardener.cloud/to-dns": "allowed", "networking.gardener.cloud/to-public-networks": "allowed",
		}))
		Expect(fixture.All[*networkingv1.NetworkPolicy](objects)).To(ConsistOf(HaveField("Spec.Egress", ConsistOf(HaveField("To", ConsistOf(HaveField("IPBlock.CIDR", "10.9.0.0/24")))))))
		Expect(s.podTemplate(ctx, "kube-apiserver").Labels).To(HaveKeyWithValue("networking.resources.gardener.cloud/to-metal-audit-forwarder-tcp-8443", "allowed"))

		Expect(string(s.requestReconcile(ctx, auditType).Status.ProviderStatus.Raw)).To(And(ContainSubstring(`"readyReplicas":1`), MatchRegexp(`"version":"v`)))
		s.expectEvents(ctx, "Extension", event("AuditForwarderDeployed", "splunk", "https", "stdout"))
		s.expectCondition(ctx, auditType, gardencorev1beta1.ConditionTrue, "")
	})

	It("lets no write through in blocking-strict while one receiver is down", func(ctx SpecContext) {
		archive.Fail(http.StatusServiceUnavailable)
		output, err := create(ctx, "in-the-outage")
		archive.Answer(nil)

		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring("failed to store audit event"))
		Expect(create(ctx, "in-the-outage")).To(ContainSubstring("created"))
	})

	It("blocks nothing in batch mode, and delivers after the outage", func(ctx SpecContext) {
		s.setExtension(auditType, &metalv1alpha1.AuditConfig{Replicas: new(int32(1)), Outputs: outputs()})
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.apiServerFlags(ctx)).To(ContainElements("--audit-webhook-truncate-max-event-size=262144", "--audit-webhook-batch-max-size=32"))
		archive.Fail(http.StatusServiceUnavailable)
		Expect(create(ctx, "in-a-batch")).To(ContainSubstring("created"))
		Eventually(splunk.Lines).Should(ContainElement(ContainSubstring("in-a-batch")))

		archive.Answer(nil)

		Eventually(archive.Lines).Should(ContainElement(ContainSubstring("in-a-batch")))
	})

	It("refuses bad credentials and the extension audit, changes nothing, and shows no token", func(ctx SpecContext) {
		apiServer, forwarder := s.podTemplate(ctx, "kube-apiserver"), s.podTemplate(ctx, forwarderName)
		s.referTo(auditToken+"\nInjected: header", fixture.CA(splunk.Server))
		Expect(s.Reconcile(ctx)).To(MatchError(And(ContainSubstring("more than one line"), Not(ContainSubstring(auditToken)))))
		s.referTo(auditToken, []byte("no certificate"))
		Expect(s.Reconcile(ctx)).To(MatchError(ContainSubstring(`the key "ca.crt" of the resource "ca"`)))
		s.referTo(auditToken, fixture.CA(splunk.Server))
		s.setExtension("audit", &metalv1alpha1.AuditConfig{})
		Expect(s.Reconcile(ctx)).To(MatchError(ContainSubstring(`also has the extension "audit"`)))
		s.setExtension("audit", nil)

		Eventually(ctx, s.events).WithArguments("Extension").Should(And(
			ContainElement(event("AuditRefused", `also has the extension "audit"`)), Not(ContainElement(ContainSubstring(auditToken)))))
		Expect(s.podTemplate(ctx, "kube-apiserver")).To(Equal(apiServer))
		Expect(s.podTemplate(ctx, forwarderName)).To(Equal(forwarder))
		Expect(os.ReadFile(landscape.Provider.LogFile)).NotTo(ContainSubstring(auditToken))
	})

	It("leaves an API server with another audit webhook as it is, and says so", func(ctx SpecContext) {
		s.addStrictAudit()
		Expect(s.Reconcile(ctx)).To(Succeed())
		setFlags := func(flags string) {
			Expect(landscape.Seed.Patch(ctx, inSeed[appsv1.Deployment](ctx, s, "kube-apiserver"),
				client.RawPatch("application/json-patch+json", []byte(`[{"op": "add", "path": "/spec/template/spec/containers/0/args", "value": `+flags+`}]`)))).To(Succeed())
		}
		ours := s.podTemplate(ctx, "kube-apiserver")
		setFlags(`["--audit-webhook-config-file=/other"]`)

		Expect(s.apiServerFlags(ctx)).To(ConsistOf("--audit-webhook-config-file=/other"))
		Expect(s.requestReconcile(ctx, auditType).Status.LastError).To(report(gardencorev1beta1.ErrorConfigurationProblem, "another audit webhook"))
		Eventually(ctx, s.events).WithArguments("Extension").Should(ContainElement(event("AuditRefused", "another audit webhook")))

		setFlags(`[]`)
		Expect(s.podTemplate(ctx, "kube-apiserver")).To(Equal(ours))
	})

	It("stays for as long as the API server sends, and goes once the Shoot has lost it", func(ctx SpecContext) {
		Expect(landscape.Seed.Patch(ctx, s.extension(ctx, auditType), mergePatch(`{"metadata": {"annotations": {"confirmation.gardener.cloud/deletion": "true"}}}`))).To(Succeed())
		Expect(landscape.Seed.Delete(ctx, s.extension(ctx, auditType))).To(Succeed())
		Eventually(ctx, s.extension).WithArguments(auditType).Should(HaveField("Status.LastError", HaveValue(HaveField("Description", ContainSubstring("to stop sending")))))
		s.expectAudited(ctx)

		s.setExtension(auditType, nil)
		Expect(s.Reconcile(ctx)).To(Succeed())

		Expect(s.podTemplate(ctx, "kube-apiserver").Spec).To(And(HaveField("Volumes", BeEmpty()), HaveField("Containers", ConsistOf(HaveField("Args", BeEmpty())))))
		Expect(create(ctx, "without-audit")).To(ContainSubstring("created"))
		Expect(landscape.Seed.Get(ctx, s.key(forwarderName), &appsv1.Deployment{})).To(beGone())
		Expect(list(ctx, landscape.Seed, &corev1.SecretList{}, client.InNamespace(s.Namespace)).Items).NotTo(ContainElement(HaveField("Name", ContainSubstring("metal-audit"))))
		Eventually(ctx, s.events).WithArguments("Extension").Should(ContainElement(event("AuditForwarderRemoved")))
	})
}
