package e2e_test

import (
	"context"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

const (
	auditType        = "metal-audit"
	environmentsType = "metal-environments"
	forwarderName    = "metal-audit-forwarder"
)

// setExtension lists an extension in the Shoot, or with nil removes it.
func (s *testShoot) setExtension(extensionType string, config runtime.Object) {
	s.Update(func(shoot *gardencorev1beta1.Shoot) {
		shoot.Spec.Extensions = slices.DeleteFunc(shoot.Spec.Extensions, func(extension gardencorev1beta1.Extension) bool { return extension.Type == extensionType })
		if config != nil {
			shoot.Spec.Extensions = append(shoot.Spec.Extensions, gardencorev1beta1.Extension{Type: extensionType, ProviderConfig: fixture.Raw(config)})
		}
	})
}

// addStrictAudit makes nearly every write to the shoot fail unless the forwarder answers.
func (s *testShoot) addStrictAudit(outputs ...metalv1alpha1.AuditOutput) {
	s.UpdateManifests(func(m *sandbox.Manifests) {
		with := example("extensions")
		m.Shoot.Spec.Kubernetes.KubeAPIServer, m.Resources = with.Shoot.Spec.Kubernetes.KubeAPIServer, append(m.Resources, with.Resources...)
	})
	s.setExtension(auditType, &metalv1alpha1.AuditConfig{
		WebhookMode: metalv1alpha1.AuditModeBlockingStrict, Replicas: new(int32(1)), Outputs: append(outputs, metalv1alpha1.AuditOutput{Type: "stdout"}),
	})
}

// expectAudited makes a write, and finds it in the forwarder's log.
func (s *testShoot) expectAudited(ctx context.Context) {
	GinkgoHelper()
	written := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "audited-" + rand.String(8)}}
	Expect(s.Client.Create(ctx, written)).To(Succeed())
	Eventually(s.forwarderLog).Should(ContainSubstring(written.Name))
}

func (s *testShoot) extension(ctx context.Context, extensionType string) *extensionsv1alpha1.Extension {
	GinkgoHelper()
	return inSeed[extensionsv1alpha1.Extension](ctx, s, extensionType)
}

// expectCondition waits for the one condition of an Extension.
func (s *testShoot) expectCondition(ctx context.Context, extensionType string, status gardencorev1beta1.ConditionStatus, message string) {
	GinkgoHelper()
	Eventually(ctx, func(ctx context.Context) []gardencorev1beta1.Condition {
		return s.extension(ctx, extensionType).Status.Conditions
	}).Should(ConsistOf(And(HaveField("Status", status), HaveField("Message", ContainSubstring(message)))))
}

func beGone() OmegaMatcher { return MatchError(apierrors.IsNotFound, "IsNotFound") }
