package charts_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("Admission's charts", func() {
	It("turn defaulter into variables that admission can use", func() {
		var environment []string
		for _, variable := range container(render(bundle.AdmissionRuntime,
			"defaulter: {podsCIDR: 10.0.0.0/12, maxPods: 500, calicoTyphaEnabled: false, ciliumDevices: [lan+, lo], servicesCIDR: null, retired: $(HOME)}")).Env {
			environment = append(environment, variable.Name+"="+variable.Value)
		}
		Expect(environment).To(ContainElements("DEFAULTER_PODSCIDR=10.0.0.0/12", "DEFAULTER_MAXPODS=500", "DEFAULTER_CALICOTYPHAENABLED=false",
			"DEFAULTER_CILIUMDEVICES=lan+,lo", "DEFAULTER_RETIRED=$$(HOME)"))
		Expect(defaulting.FromEnvironment(environment)).To(HaveField("Unknown", ConsistOf("DEFAULTER_RETIRED")))
	})

	It("mount a given kubeconfig from a Secret", func() {
		objects := render(bundle.AdmissionRuntime, "kubeconfig: 'kind: Config'")
		Expect(fixture.All[*corev1.Secret](objects)).To(ConsistOf(HaveField("Data", HaveKeyWithValue("kubeconfig", BeEquivalentTo("kind: Config")))))
		Expect(container(objects).Args).To(ContainElement("--kubeconfig=" + container(objects).VolumeMounts[1].MountPath + "/kubeconfig"))
	})

	DescribeTable("route within a zone in the words of", func(version, distribution string) {
		chart := installation(bundle.AdmissionRuntime, "service: {topologyAwareRouting: {enabled: true}}")
		chart.KubernetesVersion = version
		Expect(chart.Objects()).To(ContainElement(And(BeAssignableToTypeOf(&corev1.Service{}), HaveField("Spec.TrafficDistribution", HaveValue(Equal(distribution))))))
	},
		Entry("Kubernetes 1.33", "v1.33.5-gke.1", "PreferClose"),
		Entry("Kubernetes 1.34", "v1.34.0", "PreferSameZone"),
	)

	DescribeTable("give the garden's rights to", func(values, namespace, name string, created int) {
		objects := render(bundle.AdmissionApplication, "{image: {tag: 1}, defaulter: null}", values)
		Expect(fixture.Named[*rbacv1.ClusterRoleBinding](objects, admissionName).Subjects).To(ConsistOf(rbacv1.Subject{Kind: "ServiceAccount", Namespace: namespace, Name: name}))
		Expect(fixture.All[*corev1.ServiceAccount](objects)).To(HaveLen(created))
	},
		Entry("the account that gardener-operator names", "gardener: {virtualCluster: {serviceAccount: {name: a, namespace: kube-system}}}", "kube-system", "a", 0),
		Entry("an account of their own if none is named", "", "own", admissionName, 1),
		Entry("the pod's account in a garden that is not virtual", "gardener: {virtualCluster: {enabled: false, serviceAccount: {name: a}}}", "own", admissionName, 0),
	)
})
