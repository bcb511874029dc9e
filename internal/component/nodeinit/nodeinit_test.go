package nodeinit_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/nodeinit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestNodeInit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "NodeInit")
}

var _ = Describe("node-init", func() {
	objects := nodeinit.Objects("image")

	It("may change its node's network, without being privileged", func() {
		pod := fixture.Named[*appsv1.DaemonSet](objects, "node-init").Spec.Template.Spec
		Expect(pod.HostNetwork).To(BeTrue())
		Expect(pod.Containers[0].SecurityContext).To(And(HaveField("Privileged", BeNil()), HaveField("Capabilities.Add", ConsistOf(corev1.Capability("NET_ADMIN")))))
	})

	It("can read its own Node, and write nothing", func() {
		daemonSet := fixture.Named[*appsv1.DaemonSet](objects, "node-init")
		pod := daemonSet.Spec.Template.Spec
		Expect(pod.Containers[0].Env).To(ContainElement(HaveField("ValueFrom.FieldRef.FieldPath", "spec.nodeName")))
		Expect(pod.AutomountServiceAccountToken).To(HaveValue(BeTrue()))

		binding := fixture.All[*rbacv1.ClusterRoleBinding](objects)[0]
		Expect(binding.Subjects).To(ConsistOf(And(HaveField("Name", pod.ServiceAccountName), HaveField("Namespace", daemonSet.Namespace))))
		Expect(fixture.Named[*rbacv1.ClusterRole](objects, binding.RoleRef.Name).Rules).To(ConsistOf(
			And(HaveField("Resources", ConsistOf("nodes")), HaveField("Verbs", ConsistOf("get")))))
	})
})
