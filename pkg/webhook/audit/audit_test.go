package audit_test

import (
	"context"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	component "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestAudit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Audit webhook")
}

const (
	deleting   = "/metadata/deletionTimestamp = '2026-01-01T00:00:00Z'"
	migrating  = "/status/lastOperation/type = Migrate"
	hibernated = "/status/hibernated = true"
)

var _ = Describe("The audit webhook", func() {
	var forwarder, apiServer *appsv1.Deployment
	seedScheme := scheme.New()
	// mutate returns the API server's flags.
	mutate := func(ctx context.Context, shootEdits ...string) []string {
		GinkgoHelper()
		cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: fixture.Namespace}}
		cluster.Spec.Shoot.Raw = fixture.Example("shoot.yaml", "Shoot").With(shootEdits...)
		seed := fake.NewClientBuilder().WithScheme(seedScheme).WithObjects(cluster, forwarder.DeepCopy()).Build()
		Expect(audit.NewMutator(seed).Mutate(ctx, apiServer, nil)).To(Succeed())
		return apiServer.Spec.Template.Spec.Containers[0].Args
	}

	BeforeEach(func() {
		certificates := workload.Secrets{}
		for _, config := range component.SecretConfigs(fixture.Namespace) {
			certificates[config.Config.GetName()] = &corev1.Secret{}
		}
		objects, err := component.Objects(component.Values{Certificates: certificates, Namespace: fixture.Namespace, Config: metalv1alpha1.AuditConfig{WebhookMode: metalv1alpha1.AuditModeBlockingStrict}})
		Expect(err).NotTo(HaveOccurred())
		forwarder = fixture.Named[*appsv1.Deployment](objects, component.Name)
		apiServer = &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "kube-apiserver"}}
		apiServer.Spec.Template.Spec.Containers = []corev1.Container{{Name: "kube-apiserver"}}
	})

	DescribeTable("connects the API server", func(ctx SpecContext, mode string, shootEdits ...string) {
		Expect(mutate(ctx, shootEdits...)).To(ContainElement("--audit-webhook-mode=" + mode))
	},
		Entry("in the forwarder's mode", "blocking-strict"),
		Entry("at a wake-up", "blocking-strict", hibernated),
		Entry("in a migration", "blocking-strict", migrating),
		Entry("without blocking in a deletion, when a lost receiver can no longer be replaced", "batch", deleting),
	)

	DescribeTable("disconnects the API server", func(ctx SpecContext, editForwarder func(), shootEdits ...string) {
		Expect(mutate(ctx)).NotTo(BeEmpty())
		editForwarder()
		Expect(mutate(ctx, shootEdits...)).To(BeEmpty())
	},
		Entry("without a forwarder", func() { forwarder.Namespace = "elsewhere" }),
		Entry("if the forwarder has no pod", func() { forwarder.Spec.Replicas = new(int32(0)) }),
		Entry("if the forwarder is being deleted", func() {
			forwarder.DeletionTimestamp, forwarder.Finalizers = new(metav1.Now()), []string{"example.com/hold"}
		}),
		Entry("when a hibernated shoot is deleted", func() {}, hibernated, deleting),
		Entry("when a hibernated shoot migrates", func() {}, hibernated, migrating),
	)

	DescribeTable("does not change", func(ctx SpecContext, edit func()) {
		edit()
		before := apiServer.DeepCopy()
		mutate(ctx)
		Expect(apiServer).To(Equal(before))
	},
		Entry("an API server with another audit webhook", func() {
			apiServer.Spec.Template.Spec.Containers[0].Args = []string{"--audit-webhook-config-file=/other"}
		}),
		Entry("an API server that is being deleted", func() { apiServer.DeletionTimestamp = new(metav1.Now()) }),
		Entry("another Deployment", func() { apiServer.Name = "other" }),
	)
})
