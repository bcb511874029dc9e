package e2e_test

import (
	"context"
	"net/http"
	"os"
	"os/exec"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

const auditToken = "token-of-the-receivers"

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

// auditSpecs need an awake shoot without the extension, and leave it audited in batch mode.
func auditSpecs(shoot func() *testShoot, receivers func() (*fixture.Splunk, *fixture.Receiver)) {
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
		s = shoot()
		splunk, archive = receivers()
	})

	It("brings a kubectl create to all three outputs", func(ctx SpecContext) {
		s.referTo(auditToken, fixture.CA(splunk.Server))
		s.addStrictAudit(outputs()...)
		Expect(s.Reconcile(ctx)).To(Succeed())

		Expect(create(ctx, "by-kubectl")).To(ContainSubstring("created"))

		written := And(ContainSubstring(`"name":"by-kubectl"`), ContainSubstring(`"userAgent":"kubectl`), ContainSubstring(`"stage":"ResponseComplete"`))
		Eventually(archive.Lines).Should(ContainElement(And(written, HavePrefix(`{"level":"Metadata"`))))
		Eventually(splunk.Lines).Should(ContainElement(And(written, HavePrefix(`{"host":"`+s.Namespace+`","index":"shoots","event":{`))))
		Eventually(s.forwarderLog).Should(written)
		Eventually(splunk.Acknowledged).ShouldNot(BeZero())
		Eventually(ctx, s.events).WithArguments("Extension").Should(ContainElement(event("AuditForwarderDeployed")))
		s.expectCondition(ctx, auditType, gardencorev1beta1.ConditionTrue, "")
		Expect(os.ReadFile(landscape.Provider.LogFile)).NotTo(ContainSubstring(auditToken))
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
		s.setExtension(auditType, &metalv1alpha1.AuditConfig{Replicas: new(int32(1)), Outputs: append(outputs(), metalv1alpha1.AuditOutput{Type: "stdout"})})
		Expect(s.Reconcile(ctx)).To(Succeed())
		archive.Fail(http.StatusServiceUnavailable)
		Expect(create(ctx, "in-a-batch")).To(ContainSubstring("created"))
		Eventually(splunk.Lines).Should(ContainElement(ContainSubstring("in-a-batch")))

		archive.Answer(nil)

		Eventually(archive.Lines).Should(ContainElement(ContainSubstring("in-a-batch")))
	})
}
