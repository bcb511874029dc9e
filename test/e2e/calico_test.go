package e2e_test

import (
	"context"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (s *testShoot) expectCalicoWebhook(ctx context.Context) {
	By("seeing that one DaemonSet only, and never failing open")
	Expect(read[admissionregistrationv1.MutatingWebhookConfiguration](ctx, s.Client, client.ObjectKey{Name: extensionName + "-shoot"}).Webhooks).To(ConsistOf(And(
		HaveField("Rules", ConsistOf(HaveField("Resources", ConsistOf("daemonsets")))),
		HaveField("ObjectSelector.MatchLabels", Equal(map[string]string{"k8s-app": "calico-node"})),
		HaveField("NamespaceSelector.MatchExpressions", ConsistOf(HaveField("Values", ConsistOf("kube-system")))),
		HaveField("FailurePolicy", HaveValue(Equal(admissionregistrationv1.Fail))),
	)))

	admitted := func(name string, env ...corev1.EnvVar) []corev1.EnvVar {
		GinkgoHelper()
		labels := map[string]string{"k8s-app": "calico-node"}
		daemonSet := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name, Labels: labels}, Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
				Containers: []corev1.Container{{Name: "calico-node", Image: "example.com/calico", Env: env}},
			}},
		}}
		Expect(s.Client.Create(ctx, daemonSet, client.DryRunAll)).To(Succeed())
		return daemonSet.Spec.Template.Spec.Containers[0].Env
	}
	on, off := corev1.EnvVar{Name: "FELIX_BPFENABLED", Value: "true"}, corev1.EnvVar{Name: "FELIX_BPFENABLED", Value: "false"}

	By("changing it only with eBPF")
	Expect(admitted("calico-node", off)).To(ConsistOf(off))
	Expect(admitted("calico-node")).To(BeEmpty())
	Expect(admitted("lookalike", on)).To(ConsistOf(on))

	env := admitted("calico-node", on, corev1.EnvVar{Name: "FELIX_MTUIFACEPATTERN", Value: "eth"})
	Expect(env).To(ConsistOf(on,
		corev1.EnvVar{Name: "FELIX_MTUIFACEPATTERN", Value: "lan"},
		corev1.EnvVar{Name: "FELIX_BPFEXTERNALSERVICEMODE", Value: "DSR"},
		corev1.EnvVar{Name: "FELIX_BPFCONNECTTIMELOADBALANCING", Value: "Enabled"},
		And(HaveField("Name", "FELIX_BPFDATAIFACEPATTERN"), HaveField("Value", Satisfy(func(pattern string) bool { return regexp.MustCompile(pattern).MatchString("lan0") }))),
	))
	Expect(admitted("calico-node", env...)).To(Equal(env))
}
