package shoot_test

import (
	"context"
	"regexp"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
)

var _ = Describe("The webhook for calico-node", func() {
	var webhook *extensionswebhook.Webhook
	BeforeEach(func() {
		var err error
		webhook, err = shoot.New(&inmemory.Manager{Client: inmemory.Client()})
		Expect(err).NotTo(HaveOccurred())
	})
	admitted := func(ctx context.Context, meta metav1.ObjectMeta, env ...corev1.EnvVar) []corev1.EnvVar {
		GinkgoHelper()
		daemonSet := &appsv1.DaemonSet{ObjectMeta: meta}
		daemonSet.Spec.Template.Spec.Containers = []corev1.Container{{Name: "calico-node", Env: env}}
		daemonSet, err := inmemory.Admit(ctx, webhook, daemonSet, nil)
		Expect(err).NotTo(HaveOccurred())
		return daemonSet.Spec.Template.Spec.Containers[0].Env
	}
	calicoNode := metav1.ObjectMeta{Name: "calico-node"}
	on, off := corev1.EnvVar{Name: "FELIX_BPFENABLED", Value: "true"}, corev1.EnvVar{Name: "FELIX_BPFENABLED", Value: "false"}

	It("selects only that DaemonSet, and never fails open", func() {
		Expect(webhook).To(And(
			HaveField("Types", ConsistOf(HaveField("Obj", BeAssignableToTypeOf(&appsv1.DaemonSet{})))),
			HaveField("ObjectSelector.MatchLabels", Equal(map[string]string{"k8s-app": "calico-node"})),
			HaveField("NamespaceSelector.MatchExpressions", ConsistOf(HaveField("Values", ConsistOf("kube-system")))),
			HaveField("FailurePolicy", HaveValue(Equal(admissionregistrationv1.Fail))),
		))
	})

	It("points the eBPF data plane at the hosts' uplinks, in place of another setting", func(ctx SpecContext) {
		matchesUplink := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString("lan0") }
		Expect(admitted(ctx, calicoNode, on, corev1.EnvVar{Name: "FELIX_MTUIFACEPATTERN", Value: "eth"})).To(ConsistOf(on,
			corev1.EnvVar{Name: "FELIX_MTUIFACEPATTERN", Value: "lan"},
			corev1.EnvVar{Name: "FELIX_BPFEXTERNALSERVICEMODE", Value: "DSR"},
			corev1.EnvVar{Name: "FELIX_BPFCONNECTTIMELOADBALANCING", Value: "Enabled"},
			And(HaveField("Name", "FELIX_BPFDATAIFACEPATTERN"), HaveField("Value", Satisfy(matchesUplink))),
		))
	})

	DescribeTable("changes nothing", func(ctx SpecContext, meta metav1.ObjectMeta, env []corev1.EnvVar) {
		Expect(admitted(ctx, meta, env...)).To(Equal(env))
	},
		Entry("if eBPF is off", calicoNode, []corev1.EnvVar{off}),
		Entry("if eBPF is not mentioned", calicoNode, nil),
		Entry("in a DaemonSet of another name", metav1.ObjectMeta{Name: "lookalike"}, []corev1.EnvVar{on}),
		Entry("in a DaemonSet that is being deleted", metav1.ObjectMeta{Name: "calico-node", DeletionTimestamp: new(metav1.Now())}, []corev1.EnvVar{on}),
	)
})
