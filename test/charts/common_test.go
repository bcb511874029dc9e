package charts_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/v2/lint"
	"helm.sh/helm/v4/pkg/chart/v2/lint/support"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	vpaautoscalingv1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	podsecurityapi "k8s.io/pod-security-admission/api"
	podsecurity "k8s.io/pod-security-admission/policy"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// withEachKeyNull returns, for each key at any depth, values that set only that key to null.
func withEachKeyNull(values []byte) []string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(values, &fields) != nil {
		return nil
	}
	var all []string
	for name, value := range fields {
		for _, inner := range append(withEachKeyNull(value), "null") {
			all = append(all, fmt.Sprintf("{%q: %s}", name, inner))
		}
	}
	return all
}

var _ = DescribeTableSubtree("The chart", func(chart bundle.Chart) {
	It("passes Helm's lint without a warning", func() {
		for _, message := range lint.RunAll(chart.Dir(root), nil, "own").Messages {
			Expect(message.Severity).To(BeNumerically("<", support.WarningSev), message.Error())
		}
	})

	It("takes a null for any of its values as unset", func() {
		for _, values := range withEachKeyNull(fixture.FromYAML(readFile(filepath.Join(chart.Dir(root), "values.yaml")))) {
			// Nothing can stand in for the image.
			if values == `{"image": null}` || values == `{"image": {"repository": null}}` {
				Expect(installation(chart, values).Render()).Error().To(MatchError(ContainSubstring("image.repository is required")))
			} else {
				Expect(render(chart, values)).To(HaveLen(len(render(chart))), values)
			}
		}
	})

	It("grants nothing through a wildcard", func() {
		objects := render(chart)
		var rules []rbacv1.PolicyRule
		for _, role := range fixture.All[*rbacv1.ClusterRole](objects) {
			rules = append(rules, role.Rules...)
		}
		for _, role := range fixture.All[*rbacv1.Role](objects) {
			rules = append(rules, role.Rules...)
		}
		Expect(rules).NotTo(BeEmpty())
		for _, rule := range rules {
			Expect(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs)).NotTo(ContainElement(Or(ContainSubstring("*"), BeElementOf("escalate", "bind", "impersonate"))))
		}
	})
},
	Entry("of the provider", bundle.Provider),
	Entry("of admission's runtime", bundle.AdmissionRuntime),
	Entry("of admission's rights", bundle.AdmissionApplication),
)

var _ = DescribeTableSubtree("The workload", func(chart bundle.Chart, name string) {
	It("has the name and the selector of an existing installation", func() {
		objects, selector := render(chart), map[string]string{"app.kubernetes.io/name": name, "app.kubernetes.io/instance": "provider-metal"}
		Expect(deployment(objects)).To(And(HaveField("Name", name), HaveField("Namespace", "own"), HaveField("Spec.Selector.MatchLabels", selector)))
		Expect(fixture.Named[*corev1.Service](objects, name).Spec.Selector).To(Equal(selector))
		Expect(fixture.Named[*policyv1.PodDisruptionBudget](objects, name).Spec.Selector.MatchLabels).To(Equal(selector))
	})

	It("meets Gardener's checklist", func() {
		objects := render(chart, "gardener: {runtimeCluster: {priorityClassName: gardener-garden-system-400}}")
		Expect(deployment(objects).Labels).To(HaveKeyWithValue("high-availability-config.resources.gardener.cloud/type", "server"))
		pod := deployment(objects).Spec.Template
		Expect(pod.Spec.PriorityClassName).To(HavePrefix("gardener-"))
		Expect(pod.Labels).To(And(HaveKey("networking.gardener.cloud/to-dns"), HaveKey("networking.gardener.cloud/to-runtime-apiserver")))
		Expect(pod.Annotations).To(And(HaveKeyWithValue("prometheus.io/scrape", "true"), HaveKeyWithValue("prometheus.io/port", "8080")))
		Expect(container(objects).SecurityContext.ReadOnlyRootFilesystem).To(HaveValue(BeTrue()))
		Expect(container(objects).Resources.Requests).To(HaveLen(2))
		Expect(fixture.All[*vpaautoscalingv1.VerticalPodAutoscaler](objects)).To(ConsistOf(HaveField("Spec.TargetRef.Name", name)))
		Expect(fixture.Named[*corev1.Service](objects, name).Annotations).To(HaveKeyWithValue(
			"networking.resources.gardener.cloud/from-all-seed-scrape-targets-allowed-ports", MatchJSON(`[{"protocol": "TCP", "port": 8080}]`)))
	})

	DescribeTable("is a restricted pod that may listen on its webhook port:", func(port int, sysctls []corev1.Sysctl) {
		objects := render(chart, fmt.Sprintf("webhookConfig: {serverPort: %d}", port))
		pod := deployment(objects).Spec.Template
		Expect(pod.Spec.SecurityContext.Sysctls).To(Equal(sysctls))
		Expect(container(objects).Args).To(ContainElement(fmt.Sprint("--webhook-config-server-port=", port)))
		Expect(fixture.Named[*corev1.Service](objects, name).Spec.Ports).To(ConsistOf(And(HaveField("Port", int32(443)), HaveField("TargetPort.IntVal", int32(port)))))

		evaluator, err := podsecurity.NewEvaluator(podsecurity.DefaultChecks(), nil)
		Expect(err).NotTo(HaveOccurred())
		restricted := podsecurityapi.LevelVersion{Level: podsecurityapi.LevelRestricted, Version: podsecurityapi.LatestVersion()}
		Expect(evaluator.EvaluatePod(restricted, &pod.ObjectMeta, &pod.Spec)).To(HaveEach(HaveField("Allowed", true)))
	},
		Entry("a privileged one", 443, []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "443"}}),
		Entry("any other", 10250, nil),
	)

	DescribeTable("runs the image", func(values, reference string) {
		Expect(container(render(chart, "image: "+values)).Image).To(Equal(reference))
	},
		Entry("of the chart's version", "{repository: example.com/x, tag: null}", "example.com/x:"+bundle.DefaultVersion),
		Entry("with a digest", "{repository: example.com/x, tag: 'sha256:1'}", "example.com/x@sha256:1"),
		Entry("with a tag and a digest", "{repository: example.com/x, tag: 'v1@sha256:1'}", "example.com/x:v1@sha256:1"),
		Entry("with a digest in its repository", "{repository: 'example.com/x@sha256:1'}", "example.com/x@sha256:1"),
	)

	It("takes an empty quantity for none, and not for zero", func() {
		Expect(container(render(chart, `resources: {requests: {cpu: 1, memory: ""}, limits: {memory: null}}`)).Resources).To(And(
			HaveField("Requests", And(HaveLen(1), HaveKey(corev1.ResourceCPU))), HaveField("Limits", BeEmpty())))
	})

	DescribeTable("does not render if it could not start:", func(values, message string) {
		Expect(installation(chart, values).Render()).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry("two tags", "image: {repository: 'example.com:5000/x:v1'}", "put that into image.tag"),
		Entry("one port twice", "webhookConfig: {serverPort: 8080}", "must differ"),
	)

	It("can be scaled to zero", func() {
		Expect(deployment(render(chart, "replicaCount: 0")).Spec.Replicas).To(HaveValue(BeZero()))
	})
},
	Entry("of the provider", bundle.Provider, providerName),
	Entry("of admission", bundle.AdmissionRuntime, admissionName),
)

var _ = DescribeTable("A value of the wrong type is refused with its path:", func(chart bundle.Chart, values, path string) {
	Expect(installation(chart, values).Render()).Error().To(MatchError(ContainSubstring(path)))
},
	Entry(nil, bundle.Provider, "image: {tag: 1.10}", "/image/tag"),
	Entry(nil, bundle.Provider, "replicaCount: two", "/replicaCount"),
	Entry(nil, bundle.Provider, "disableWebhooks: shoot", "/disableWebhooks"),
	Entry(nil, bundle.Provider, "imageVectorOverwrite: {images: []}", "/imageVectorOverwrite"),
	Entry(nil, bundle.Provider, "metricsPort: http", "metricsPort"),
	Entry(nil, bundle.Provider, "config: {machineImages: [{name: ubuntu, version: 24.04, image: x}]}", "/config/machineImages/0/version"),
	Entry(nil, bundle.Provider, "config: {networkPolicies: {enabled: 'false'}}", "/config/networkPolicies/enabled"),
	Entry(nil, bundle.AdmissionRuntime, "defaulter: [a]", "/defaulter"),
	Entry(nil, bundle.AdmissionRuntime, "webhookConfig: {serverPort: 70000}", "/webhookConfig/serverPort"),
	Entry(nil, bundle.AdmissionApplication, "gardener: {virtualCluster: {enabled: 'no'}}", "/gardener/virtualCluster/enabled"),
)
