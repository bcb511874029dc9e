package firewallmanager_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("firewall-controller-manager", func() {
	var values firewallmanager.Values
	BeforeEach(func() {
		values = firewallmanager.Values{
			Shoot: fixture.Shoot("baseline"), SeedAPIURL: "https://seed.example.com", SSHKeySecret: "ssh-keypair-1", CredentialsChecksum: "credentials",
		}
	})
	render := func() []client.Object {
		GinkgoHelper()
		objects, err := firewallmanager.SeedObjects(values)
		Expect(err).NotTo(HaveOccurred())
		return objects
	}
	deployment := func() *appsv1.Deployment {
		return fixture.Named[*appsv1.Deployment](render(), "firewall-controller-manager")
	}
	args := func() []string { return deployment().Spec.Template.Spec.Containers[0].Args }

	It("keeps its selector, and rolls with the credentials", func() {
		Expect(deployment().Spec.Selector.MatchLabels).To(Equal(map[string]string{"app": "firewall-controller-manager"}))
		Expect(deployment().Spec.Template.Annotations).To(HaveKeyWithValue("checksum/secret-cloudprovider", "credentials"))
	})

	It("gets the URLs by which the firewall reaches seed and shoot", func() {
		Expect(args()).To(ContainElements("-seed-api-url=https://seed.example.com", "-shoot-api-url=https://api.web.dev.example.com",
			"-internal-shoot-api-url=https://kube-apiserver", "-ssh-key-secret-name=ssh-keypair-1", "-enable-leader-election"))
	})

	It("is given the timeout for a creation, but not the one for health", func() {
		Expect(args()).NotTo(ContainElement(ContainSubstring("timeout")))
		values.Shoot.Firewall.FirewallHealthTimeout = &metav1.Duration{Duration: 20 * time.Minute}
		values.Shoot.Firewall.FirewallCreateTimeout = &metav1.Duration{Duration: time.Hour}
		Expect(args()).To(And(ContainElement("-create-timeout=1h0m0s"), Not(ContainElement(ContainSubstring("health-timeout")))))
	})

	It("sees no other shoot's objects", func() {
		const name = "firewall-controller-manager-" + fixture.Namespace
		confined := And(HaveLen(3), HaveEach(HaveField("NamespaceSelector.MatchLabels", HaveKeyWithValue("kubernetes.io/metadata.name", fixture.Namespace))))
		Expect(fixture.Named[*admissionregistrationv1.MutatingWebhookConfiguration](render(), name).Webhooks).To(confined)
		Expect(fixture.Named[*admissionregistrationv1.ValidatingWebhookConfiguration](render(), name).Webhooks).To(confined)
	})
})
