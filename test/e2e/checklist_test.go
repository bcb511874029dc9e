package e2e_test

import (
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/utils/managedresources"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	seedResource    = "extension-controlplane-seed"
	shootResource   = "extension-controlplane-shoot"
	storageResource = "extension-controlplane-storageclasses"
)

// deployed returns what one of the ControlPlane's ManagedResources holds.
func (s *testShoot) deployed(ctx context.Context, name string) []client.Object {
	GinkgoHelper()
	objects, err := managedresources.GetObjects(ctx, s.sandbox.Seed, s.Namespace, name)
	Expect(err).NotTo(HaveOccurred())
	return objects
}

// expectChecklist holds the parts of Gardener's component checklist that need the shoot's API server. The others are
// tested in internal/component/controlplane.
func (s *testShoot) expectChecklist(ctx context.Context) {
	inShoot := slices.Concat(s.deployed(ctx, shootResource), s.deployed(ctx, storageResource))
	for _, deployment := range fixture.All[*appsv1.Deployment](inShoot) {
		s.expectAdmitted(ctx, deployment.Namespace, deployment.Spec.Template)
	}
	for _, daemonSet := range fixture.All[*appsv1.DaemonSet](inShoot) {
		s.expectAdmitted(ctx, daemonSet.Namespace, daemonSet.Spec.Template)
	}
	// The shoot's owner must not see the operator's pull secret, which the pods in the seed get.
	Expect(list(ctx, s.Client, &corev1.SecretList{}).Items).NotTo(ContainElement(HaveField("Type", corev1.SecretTypeDockerConfigJson)))
	Expect(fixture.All[*corev1.Secret](s.deployed(ctx, seedResource))).To(ContainElement(HaveField("Data", HaveKeyWithValue(corev1.DockerConfigJsonKey, []byte(dockerConfig)))))
}

// expectAdmitted asks the shoot's API server, whose Pod Security level is "restricted" by default.
func (s *testShoot) expectAdmitted(ctx context.Context, namespace string, template corev1.PodTemplateSpec) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe", Labels: template.Labels}, Spec: template.Spec}
	Expect(s.Client.Create(ctx, pod, client.DryRunAll)).To(Succeed())
}
