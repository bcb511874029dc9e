package charts_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	monitoringv1alpha1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/randfill"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/gardener-extension/app/config"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func configSecret(objects []client.Object) *corev1.Secret {
	GinkgoHelper()
	return fixture.Named[*corev1.Secret](objects, providerName+"-config")
}

// loadConfig reads the rendered file as the provider does.
func loadConfig(objects []client.Object) *configv1alpha1.ControllerConfiguration {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "config.yaml")
	Expect(os.WriteFile(path, configSecret(objects).Data["config.yaml"], 0o600)).To(Succeed())
	loaded, err := config.Load(path)
	Expect(err).NotTo(HaveOccurred())
	return loaded
}

// valuesSchema is the part of a JSON schema that marks retired keys.
type valuesSchema struct {
	Deprecated bool
	Properties map[string]valuesSchema
}

func (s valuesSchema) retiredKeys(path string) (paths []string) {
	if s.Deprecated {
		return []string{path}
	}
	for key, property := range s.Properties {
		paths = append(paths, property.retiredKeys(path+"."+key)...)
	}
	return paths
}

var _ = Describe("The provider's chart", func() {
	Context("with an operator's old values", func() {
		var objects []client.Object
		BeforeEach(func() { objects = render(bundle.Provider, readFile("testdata/provider-values.yaml")) })

		It("gives a configuration that loads, and names what it has left out", func() {
			loaded := loadConfig(objects)
			Expect(loaded.ETCD).To(Equal(configv1alpha1.ETCD{Backup: configv1alpha1.ETCDBackup{Schedule: new("0 */2 * * *"), DeltaSnapshotPeriod: new("5m")}}))
			Expect(loaded.MachineImages).To(ConsistOf(HaveField("Version", "24.04")))
			Expect(loaded.Storage.Duros.PartitionConfig["partition-a"]).To(And(
				HaveField("AdminKey", "-----BEGIN KEY-----\ns31337: {{ x }} $(y)\n"), HaveField("AdminToken", "true")))
			Expect(configSecret(objects).Annotations).To(ConsistOf("config.auth config.etcd.backup.isEvictionAllowed"))
		})

		It("passes the flags, and its own image", func() {
			Expect(container(objects).Args).To(ContainElements("--image=mirror.example.com/gardener-extension-provider-metal:v1.2.3",
				"--controlplane-max-concurrent-reconciles=20", "--worker-max-concurrent-reconciles=5", "--ignore-operation-annotation=true",
				"--disable-webhooks=seedprovider,shoot", "--webhook-config-server-port=443", "--metrics-bind-address=:8080", "--health-bind-address=:8081"))
		})

		It("keeps credentials in Secrets alone", func() {
			pullSecret := deployment(objects).Spec.Template.Spec.ImagePullSecrets[0].Name
			Expect(fixture.Named[*corev1.Secret](objects, pullSecret).Data).To(HaveKeyWithValue(".dockerconfigjson", MatchJSON(`{"auths": {}}`)))
			for _, object := range objects {
				if secret, ok := object.(*corev1.Secret); ok {
					secret.Data = nil
				}
				Expect(json.Marshal(object)).NotTo(Or(ContainSubstring("s31337"), ContainSubstring("eyJhdXRocyI6e319")))
			}
		})

		It("opens the way to the usual ingress controller, for the shoots' pods and its own", func() {
			usual := &configv1alpha1.IngressController{Namespace: "ingress-nginx", PodSelector: map[string]string{"app.kubernetes.io/name": "ingress-nginx"}}
			Expect(loadConfig(objects).NetworkPolicies.IngressController).To(Equal(usual))
			Expect(fixture.All[*networkingv1.NetworkPolicy](objects)).To(ConsistOf(HaveField("Spec.Egress", ConsistOf(And(HaveField("Ports", BeEmpty()), HaveField("To", ConsistOf(And(
				HaveField("PodSelector.MatchLabels", usual.PodSelector), HaveField("NamespaceSelector.MatchLabels", ConsistOf(usual.Namespace))))))))))
		})
	})

	DescribeTable("refuses in config", func(config, path, key string) {
		Expect(installation(bundle.Provider, "config: "+config).Render()).Error().To(And(
			MatchError(ContainSubstring(path)), MatchError(ContainSubstring(key)), Not(MatchError(ContainSubstring("s31337")))))
	},
		Entry("a misspelt key", "{wipeProtektion: {enabled: false}}", "/config", "wipeProtektion"),
		Entry("a key in the wrong case", "{wipeProtection: {Enabled: false}}", "/config/wipeProtection", "Enabled"),
		Entry("a misspelt key in a list", "{machineImages: [{name: a, version: b, image: c, imge: d}]}", "/config/machineImages/0", "imge"),
		Entry("a misspelt key, without quoting its value", "{storage: {duros: {partitionConfig: {a: {adminTokn: s31337}}}}}", "/partitionConfig/a", "adminTokn"),
		Entry("a value in the wrong case", "{imagePullPolicy: always}", "/config/imagePullPolicy", "Always"),
	)

	It("drops each retired key that its schema admits", func() {
		var schema valuesSchema
		Expect(json.Unmarshal([]byte(readFile(root+"/charts/"+providerName+"/values.schema.json")), &schema)).To(Succeed())
		paths := schema.Properties["config"].retiredKeys("config")
		Expect(paths).To(ContainElement("config.auditToSplunk"))
		var values []string
		for _, path := range paths {
			values = append(values, strings.ReplaceAll(path, ".", ": {")+": true"+strings.Repeat("}", strings.Count(path, ".")))
		}

		objects := render(bundle.Provider, values...)
		Expect(loadConfig(objects).ETCD).To(BeZero())
		Expect(configSecret(objects).Annotations).To(ConsistOf(WithTransform(strings.Fields, ConsistOf(paths))))
	})

	It("opens no way to an ingress controller unless that is enabled", func() {
		objects := render(bundle.Provider, "config: {networkPolicies: {ingressController: {namespace: ingress}}}")
		Expect(loadConfig(objects).NetworkPolicies).To(BeNil())
		Expect(fixture.All[*networkingv1.NetworkPolicy](objects)).To(BeEmpty())
	})

	DescribeTable("selects the ingress controller's pods with", func(values, selector string) {
		objects := render(bundle.Provider, "config: {networkPolicies: {enabled: true, ingressController: "+values+"}}")
		Expect(labels.Set(loadConfig(objects).NetworkPolicies.IngressController.PodSelector).String()).To(Equal(selector))
	},
		Entry("a further label", "{podSelector: {component: controller}}", "app.kubernetes.io/name=ingress-nginx,component=controller"),
		Entry("another name", "{podSelector: {app.kubernetes.io/name: edge}}", "app.kubernetes.io/name=edge"),
		Entry("the usual label taken off", "{podSelector: {app.kubernetes.io/name: null, app: edge}}", "app=edge"),
		Entry("the labels of another namespace alone", "{namespace: gateway, podSelector: {app: envoy}}", "app=envoy"),
	)

	It("passes on every field that the configuration has, whatever its text", func() {
		var full configv1alpha1.ControllerConfiguration
		randfill.NewWithSeed(GinkgoRandomSeed()).NilChance(0).NumElements(1, 2).Funcs(
			func(text *string, c randfill.Continue) { *text = "x: '\"#\n" + c.String(0) },
			func(flag *bool, _ randfill.Continue) { *flag = true },
			func(number *int, _ randfill.Continue) { *number = 1 },
			func(number *int32, _ randfill.Continue) { *number = 1_000_000 },
			func(number *float32, _ randfill.Continue) { *number = 1.5 },
			func(duration *time.Duration, _ randfill.Continue) { *duration = time.Minute },
			func(duration *metav1.Duration, _ randfill.Continue) { duration.Duration = time.Minute },
			func(quantity *resource.Quantity, _ randfill.Continue) { *quantity = resource.MustParse("1Gi") },
			func(secret *configv1alpha1.ImagePullSecret, _ randfill.Continue) {
				secret.EncodedDockerConfigJSON, secret.InShoots = "e30=", true
			},
		).Fill(&full)
		full.ImagePullPolicy = "Always"
		full.SetGroupVersionKind(configv1alpha1.SchemeGroupVersion.WithKind("ControllerConfiguration"))

		objects := render(bundle.Provider, `{"config": `+string(fixture.Raw(full).Raw)+"}", "config: {networkPolicies: {enabled: true}}")
		Expect(string(fixture.FromYAML(string(configSecret(objects).Data["config.yaml"])))).To(MatchJSON(fixture.Raw(full).Raw))
	})

	DescribeTable("rolls the pod", func(values string, rolls bool) {
		before, after := deployment(render(bundle.Provider)).Spec.Template, deployment(render(bundle.Provider, values)).Spec.Template
		Expect(Equal(before.Annotations).Match(after.Annotations)).To(Equal(!rolls))
	},
		Entry("for another configuration", "config: {imagePullPolicy: Always}", true),
		Entry("for other images", "imageVectorOverwrite: 'images: []'", true),
		Entry("not for a retired key", "config: {clusterAudit: {enabled: true}}", false),
	)

	It("takes the ports that gardenlet hands out", func() {
		Expect(container(render(bundle.Provider, "usablePorts: [10101, 10102, 10103]")).Args).To(ContainElements(
			"--metrics-bind-address=:10101", "--webhook-config-server-port=10102", "--health-bind-address=:10103"))
	})

	It("brings its alerts unless nothing scrapes it", func() {
		Expect(fixture.All[*monitoringv1.PrometheusRule](render(bundle.Provider))).To(HaveEach(HaveField("Spec.Groups", Not(BeEmpty()))))
		Expect(fixture.All[*monitoringv1alpha1.ScrapeConfig](render(bundle.Provider))).To(HaveEach(HaveField("Labels", HaveKeyWithValue("prometheus", "aggregate"))))
		objects := render(bundle.Provider, "metrics: {enableScraping: false}")
		Expect(fixture.All[*monitoringv1.PrometheusRule](objects)).To(BeEmpty())
		Expect(deployment(objects).Spec.Template.Annotations).NotTo(HaveKey("prometheus.io/scrape"))
	})

	DescribeTable("gives its dashboard to the Plutono of", func(values string, plutonos ...string) {
		dashboard := fixture.Named[*corev1.ConfigMap](render(bundle.Provider, values), providerName+"-dashboard")
		Expect(dashboard.Namespace).To(Equal(v1beta1constants.GardenNamespace))
		Expect(dashboard.Data).To(HaveKeyWithValue("provider-metal.json", MatchJSON(readFile(root+"/charts/"+providerName+"/files/dashboard.json"))))
		for _, plutono := range plutonos {
			Expect(dashboard.Labels).To(HaveKeyWithValue(v1beta1constants.LabelPrefixMonitoringDashboard+plutono, "true"))
		}
	},
		Entry("a seed", "{}", "seed"),
		Entry("a seed that is a self-hosted shoot", "gardener: {clusterTypes: {seedCluster: true, selfHostedShootCluster: true}}", "seed"),
		Entry("a garden whose runtime cluster is the seed", "gardener: {clusterTypes: {seedCluster: true, gardenRuntimeCluster: true}}", "garden"),
	)

	DescribeTable("brings no dashboard with", func(values string) {
		Expect(fixture.All[*corev1.ConfigMap](render(bundle.Provider, values))).To(BeEmpty())
	},
		Entry(nil, "metrics: {enableDashboard: false}"),
		Entry(nil, "metrics: {enableScraping: false}"),
		Entry(nil, "gardener: {clusterTypes: {selfHostedShootCluster: true}}"),
	)
})
