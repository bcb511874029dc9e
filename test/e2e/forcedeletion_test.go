package e2e_test

import (
	"context"
	"os"
	"os/exec"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// expectNothingInSeed expects the shoot's namespace to be gone, and its cluster-scoped objects too.
func (s *testShoot) expectNothingInSeed(ctx context.Context) {
	GinkgoHelper()
	Expect(s.sandbox.Seed.Get(ctx, client.ObjectKey{Name: s.Namespace}, &corev1.Namespace{})).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	ours := ContainElement(HaveField("Name", HaveSuffix(s.Namespace)))
	Expect(list(ctx, s.sandbox.Seed, &admissionregistrationv1.MutatingWebhookConfigurationList{}).Items).NotTo(ours)
	Expect(list(ctx, s.sandbox.Seed, &admissionregistrationv1.ValidatingWebhookConfigurationList{}).Items).NotTo(ours)
	Expect(list(ctx, s.sandbox.Seed, &rbacv1.ClusterRoleBindingList{}).Items).NotTo(ours)
}

func (s *testShoot) expectForceDeletion(ctx context.Context) {
	GinkgoHelper()
	defer inject("", 0, metalsim.Hang())()
	s.sandbox.Metal.ResetCalls()
	s.Update(func(shoot *gardencorev1beta1.Shoot) {
		shoot.Annotations["confirmation.gardener.cloud/force-deletion"] = "true"
	})

	Expect(s.Delete(ctx)).To(Succeed())

	s.expectNothingInSeed(ctx)
	Expect(changes(s.sandbox.Metal)).To(BeEmpty())
	Expect(s.machines("firewall")).To(ConsistOf(HaveField("Tags", ContainElement(s.clusterTag()))))
	advice := And(ContainSubstring(s.project), ContainSubstring(s.clusterTag()), ContainSubstring(s.egressTag()), ContainSubstring("orphans --kubeconfig GARDEN --free "+s.id()))
	Eventually(ctx, func(ctx context.Context) []eventsv1.Event {
		return list(ctx, s.sandbox.Seed, &eventsv1.EventList{}, client.InNamespace("default")).Items
	}).Should(ContainElement(And(
		HaveField("Regarding.Name", s.Namespace), HaveField("Reason", "ResourcesMayRemain"), HaveField("Note", advice))))
	Expect(os.ReadFile(s.sandbox.Provider.LogFile)).To(ContainSubstring("the node network with " + s.clusterTag()))
}

// freeLeftovers runs the command of a force deletion's message. The sandbox has no garden, so an empty one stands in.
func (s *testShoot) freeLeftovers(ctx context.Context) {
	GinkgoHelper()
	garden := apiserver.StartGarden(ctx)
	profile := &unstructured.Unstructured{}
	Expect(profile.UnmarshalJSON(fixture.Example("cloudprofile.yaml", "CloudProfile"))).To(Succeed())
	Expect(garden.Create(ctx, profile)).To(Succeed())
	kubeconfig := garden.KubeconfigWith(ctx, apiserver.DocumentedRole("../../docs/operations/orphans.md"))
	s.sandbox.Metal.AddHMACKey(metalsim.AuthTypeEdit, "edit-key")
	executable := binary.Path(ctx)
	run := func(args ...string) (string, error) {
		command := exec.CommandContext(ctx, executable, append([]string{"orphans", "--kubeconfig", kubeconfig, "--endpoint", s.sandbox.Metal.URL()}, args...)...)
		command.Env, command.Stderr = []string{"METAL_AUTH_HMAC_AUTH_TYPE=" + metalsim.AuthTypeEdit, "METAL_AUTH_HMAC=edit-key"}, GinkgoWriter
		output, err := command.Output()
		return string(output), err
	}
	Eventually(ctx, func() string {
		listing, _ := run() // It exits with 1 when it lists something.
		return listing
	}).Should(ContainSubstring(s.id() + "  " + s.Namespace))

	Expect(run("--free", s.id(), "--confirm", s.id(), "--allow-empty-garden")).To(HavePrefix("Nothing of " + s.id() + " is left"))
}

func (s *testShoot) crashFirewallManager(ctx context.Context) {
	GinkgoHelper()
	managers := list(ctx, s.sandbox.Seed, &corev1.PodList{}, client.InNamespace(s.Namespace), client.MatchingLabels{"app": "firewall-controller-manager"})
	Expect(s.sandbox.Crash(client.ObjectKeyFromObject(&managers.Items[0]))).To(Succeed())
	Eventually(ctx, func(ctx context.Context) int32 {
		return inSeed[appsv1.Deployment](ctx, s, "firewall-controller-manager").Status.ReadyReplicas
	}).Should(BeZero())
}
