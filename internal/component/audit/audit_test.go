package audit_test

import (
	"testing"

	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/checklist"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestAudit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Audit")
}

// secrets stands in for Gardener's secrets manager. Each value names its secret, its key and the version.
type secrets struct{ version string }

func (s secrets) Get(name string, _ ...secretsmanager.GetOption) (*corev1.Secret, bool) {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	for _, key := range []string{"bundle.crt", "tls.crt", "tls.key"} {
		secret.Data[key] = []byte(name + " " + key + s.version)
	}
	return secret, true
}

var values audit.Values

var _ = BeforeEach(func() {
	values = audit.Values{
		Namespace: fixture.Namespace, Image: "ghcr.io/example/extension:v1", Certificates: certificates(""),
		Config: metalv1alpha1.AuditConfig{Outputs: []metalv1alpha1.AuditOutput{
			{Name: "hec", Type: "splunk", URL: "https://splunk.example.com", Index: "shoots"}, {Name: "log", Type: "stdout"},
		}},
		Credentials: map[string]audit.Credentials{"hec": {Token: []byte("the-token")}},
	}
})

func certificates(version string) workload.Secrets {
	GinkgoHelper()
	read, err := workload.ReadSecrets(secrets{version}, audit.SecretConfigs(fixture.Namespace))
	Expect(err).NotTo(HaveOccurred())
	return read
}

func objects() []client.Object {
	GinkgoHelper()
	rendered, err := audit.Objects(values)
	Expect(err).NotTo(HaveOccurred())
	return workload.Pull{Policy: corev1.PullAlways}.ApplyTo(rendered)
}

func forwarder() *appsv1.Deployment { return fixture.Named[*appsv1.Deployment](objects(), audit.Name) }

var _ = Describe("The forwarder's objects", func() {
	It("give the forwarder its outputs and the server's key, and the API server the client's", func() {
		Expect(fixture.Named[*corev1.Secret](objects(), audit.Name).Data).To(And(
			HaveKeyWithValue("config.json", MatchJSON(`{"host": "shoot--dev--web", "outputs": [
				{"name": "hec", "type": "splunk", "url": "https://splunk.example.com", "index": "shoots", "tokenFile": "hec.token"}, {"name": "log", "type": "stdout"}]}`)),
			HaveKeyWithValue("hec.token", []byte("the-token")), HaveKeyWithValue("tls.key", []byte("metal-audit-server tls.key"))))

		kubeconfig, err := clientcmd.Load(fixture.Named[*corev1.Secret](objects(), "metal-audit-webhook").Data["kubeconfig.yaml"])
		Expect(err).NotTo(HaveOccurred())
		Expect(kubeconfig.Clusters).To(ConsistOf(HaveField("Server", "https://metal-audit-forwarder.shoot--dev--web.svc:8443")))
		Expect(kubeconfig.AuthInfos).To(ConsistOf(HaveField("ClientKeyData", []byte("metal-audit-client tls.key"))))
	})

	It("let the forwarder reach only public networks, and those of the operator", func() {
		Expect(forwarder().Spec.Template.Labels).To(Equal(map[string]string{
			"app": audit.Name, "gardener.cloud/role": "controlplane",
			"networking.gardener.cloud/to-dns": "allowed", "networking.gardener.cloud/to-public-networks": "allowed",
		}))
		Expect(fixture.All[*networkingv1.NetworkPolicy](objects())).To(BeEmpty())
		values.EgressCIDRs = []string{"10.9.0.0/24"}
		Expect(fixture.All[*networkingv1.NetworkPolicy](objects())).To(ConsistOf(HaveField("Spec.PodSelector", *forwarder().Spec.Selector)))
	})

	It("let the provider's pods through the shoot namespace's network policies", func() {
		Expect(fixture.Named[*corev1.Service](objects(), audit.Name).Annotations).To(And(
			HaveKeyWithValue("networking.resources.gardener.cloud/pod-label-selector-namespace-alias", "all-shoots"),
			HaveKeyWithValue("networking.resources.gardener.cloud/namespace-selectors", MatchJSON(`[{"matchLabels": {"gardener.cloud/role": "extension"}}]`))))
	})

	It("meet Gardener's checklist", func() { checklist.ExpectDeployment(forwarder(), objects()) })

	It("have the configured replicas, unless the shoot is hibernated", func() {
		values.Config.Replicas = new(int32(3))
		Expect(forwarder().Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))
		values.Hibernated = true
		Expect(forwarder().Spec.Replicas).To(HaveValue(BeZero()))
	})
})

var _ = Describe("The API server's Deployment", func() {
	var apiServer audit.APIServer
	args := func() []string { return apiServer.Spec.Template.Spec.Containers[0].Args }
	BeforeEach(func() {
		apiServer = audit.APIServer{Deployment: &appsv1.Deployment{}}
		apiServer.Spec.Template.Spec.Containers = []corev1.Container{{Name: "kube-apiserver", Args: []string{"--audit-policy-file=/policy"}}}
	})

	DescribeTable("gets the flags for the mode", func(mode metalv1alpha1.AuditWebhookMode, neverBlock bool, flags ...string) {
		values.Config.WebhookMode = mode
		apiServer.Connect(forwarder(), neverBlock)
		Expect(args()).To(ContainElements(flags))
	},
		Entry("batch, by default", nil, false, "--audit-webhook-mode=batch", "--audit-webhook-truncate-max-event-size=262144", "--audit-webhook-batch-max-size=32"),
		Entry("blocking-strict", metalv1alpha1.AuditModeBlockingStrict, false, "--audit-webhook-mode=blocking-strict", "--audit-webhook-truncate-max-event-size=8388608"),
		Entry("batch, if it must never block", metalv1alpha1.AuditModeBlockingStrict, true, "--audit-webhook-mode=batch"),
	)

	It("is the same after a second Connect, and as before after Disconnect", func() {
		apiServer.Connect(forwarder(), false)
		connected := apiServer.DeepCopy()
		Expect(connected.Spec.Template.Labels).To(HaveKeyWithValue("networking.resources.gardener.cloud/to-metal-audit-forwarder-tcp-8443", "allowed"))
		Expect(apiServer.HasOtherWebhook()).To(BeFalse())
		apiServer.Connect(forwarder(), false)
		Expect(apiServer.Deployment).To(Equal(connected))

		apiServer.Disconnect()
		Expect(args()).To(ConsistOf("--audit-policy-file=/policy"))
		Expect(apiServer.Spec.Template).To(And(HaveField("Labels", BeEmpty()), HaveField("Annotations", BeEmpty()),
			HaveField("Spec.Volumes", BeEmpty()), HaveField("Spec.Containers", ConsistOf(HaveField("VolumeMounts", BeEmpty())))))
	})

	It("rolls for new certificates, but not for new credentials of an output", func() {
		apiServer.Connect(forwarder(), false)
		before := apiServer.DeepCopy()
		values.Credentials["hec"] = audit.Credentials{Token: []byte("another")}
		apiServer.Connect(forwarder(), false)
		Expect(apiServer.Deployment).To(Equal(before))

		values.Certificates = certificates("rotated")
		apiServer.Connect(forwarder(), false)
		Expect(apiServer.Spec.Template).NotTo(Equal(before.Spec.Template))
	})

	DescribeTable("needs the forwarder", func(connected bool, replicas int32, status appsv1.DeploymentStatus, needed bool) {
		if connected {
			apiServer.Connect(forwarder(), false)
		}
		apiServer.Generation, apiServer.Spec.Replicas, apiServer.Status = 1, &replicas, status
		Expect(apiServer.NeedsForwarder()).To(Equal(needed))
	},
		Entry("while it is connected", true, int32(1), appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1}, true),
		Entry("until its last pod is gone", true, int32(0), appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 1}, true),
		Entry("but not without pods", true, int32(0), appsv1.DeploymentStatus{}, false),
		Entry("before the rollout without it has begun", false, int32(1), appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1}, true),
		Entry("during that rollout", false, int32(1), appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 2, UpdatedReplicas: 1}, true),
		Entry("but not after it", false, int32(1), appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1}, false),
	)
})
