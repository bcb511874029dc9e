package config_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/gardener-extension/app/config"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

const header = "apiVersion: metal.provider.extensions.config.gardener.cloud/v1alpha1\nkind: ControllerConfiguration\n"

const complete = header + `clientConnection: {acceptContentTypes: application/json, contentType: application/json, qps: 100, burst: 130, kubeconfig: ""}
healthCheckConfig: {syncPeriod: 30s}
machineImages:
- {name: ubuntu, version: "24.4", image: ubuntu-24.04}
firewallInternalPrefixes: [198.51.100.0/24]
etcd:
  storage: {className: csi-lvm, capacity: 16Gi}
  backup: {schedule: "0 */2 * * *", deltaSnapshotPeriod: 5m}
  isEvictionAllowed: true
storage:
  duros:
    enabled: true
    partitionConfig:
      partition-a:
        endpoints: ["198.51.100.10:4420"]
        apiEndpoint: storage.example.com:443
        adminKey: key
        adminToken: token
        apiCA: ca
        apiCert: cert
        apiKey: key
        storageClasses:
        - {name: gold, replicaCount: 3, compression: true, encryption: true}
imagePullPolicy: Always
imagePullSecret: {encodedDockerConfigJSON: e30=}
networkPolicies:
  ingressController: {namespace: ingress-nginx, podSelector: {app: nginx}}
`

func load(content string) (*configv1alpha1.ControllerConfiguration, error) {
	path := filepath.Join(GinkgoT().TempDir(), "config.yaml")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return config.Load(path)
}

var _ = Describe("The configuration file", func() {
	DescribeTable("keeps every field when saved", func(save func(string) string) {
		loaded, err := load(save(complete))
		Expect(err).NotTo(HaveOccurred())
		Expect(yaml.Marshal(loaded)).To(MatchYAML(complete))
	},
		Entry("as it is", func(text string) string { return text }),
		Entry("on Windows", func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }),
		Entry("with comments and separators", func(text string) string { return "# ours\n---\n" + text + "---\n# end\n" }),
		Entry("as JSON", func(text string) string {
			json, err := yaml.YAMLToJSON([]byte(text))
			Expect(err).NotTo(HaveOccurred())
			return string(json)
		}),
	)

	It("may hold keys without values", func() {
		loaded, err := load(header + "machineImages:\netcd:\n  storage:\n    className:\n    capacity:\n  backup:\n    schedule: ''\nstorage:\nimagePullSecret:\n  encodedDockerConfigJSON:\n")
		Expect(err).NotTo(HaveOccurred())
		Expect(loaded.ETCD.Storage).To(BeZero())
	})

	It("may have a pull policy that counts as the default", func() {
		Expect(load(header + "imagePullPolicy: always")).To(HaveField("ImagePullPolicy", "always"))
	})

	It("may override what it has merged in", func() {
		Expect(load(header + "machineImages: [&a {name: a, version: '1', image: a}, {<<: *a, version: '2'}]")).To(HaveField("MachineImages", HaveLen(2)))
	})

	It("is the example's", func() {
		Expect(config.Load("../../../../example/controller-config.yaml")).To(HaveField("MachineImages", Not(BeEmpty())))
	})

	DescribeTable("is refused, naming the field, with", func(from, to, message string) {
		Expect(complete).To(ContainSubstring(from))
		Expect(load(strings.Replace(complete, from, to, 1))).Error().To(MatchError(And(ContainSubstring("config.yaml"), ContainSubstring(message))))
	},
		Entry("a misspelt key", "machineImages", "machineImage", `unknown field "machineImage"`),
		Entry("a repeated key", "imagePullPolicy: Always", "imagePullPolicy: Always\nimagePullPolicy: Never", "imagePullPolicy"),
		Entry("an unquoted version", `"24.4"`, "24.4", "machineImages[0].version"),
		Entry("an image without an ID", "image: ubuntu-24.04", "image: ''", "machineImages[0].image"),
		Entry("two mappings of an image", "machineImages:", "machineImages:\n- {name: ubuntu, version: '24.4', image: other}", "machineImages[1].image"),
		Entry("a bad CIDR", "198.51.100.0/24", "198.51.100.0", "firewallInternalPrefixes[0]"),
		Entry("a bad period", "30s", "often", "healthCheckConfig.syncPeriod"),
		Entry("a bad quantity", "16Gi", "16GB", "etcd.storage.capacity"),
		Entry("a huge quantity", "16Gi", "1e2000000000", "etcd.storage.capacity"),
		Entry("a no-break space", "kind: Controller", "kind:  \u00a0Controller", "line 2 has the invisible character U+00A0"),
		Entry("a bad schedule", "0 */2 * * *", "daily", "etcd.backup.schedule"),
		Entry("a bad snapshot period", "5m", "5min", "etcd.backup.deltaSnapshotPeriod"),
		Entry("an endpoint without a port", "198.51.100.10:4420", "198.51.100.10", "partitionConfig[partition-a].endpoints[0]"),
		Entry("no replicas", "replicaCount: 3", "replicaCount: 0", "storageClasses[0].replicaCount"),
		Entry("no ingress namespace", "namespace: ingress-nginx", "namespace: ''", "networkPolicies.ingressController.namespace"),
		Entry("another kind", "kind: ControllerConfiguration", "kind: Shoot", "kind must be"),
		Entry("a second object", header, header+"---\n"+header, "found 2"),
		Entry("nothing", complete, "", "found 0"),
	)

	It("is refused without quoting a credential", func() {
		Expect(load(strings.Replace(complete, "e30=", "s3cret", 1))).Error().To(
			MatchError(And(ContainSubstring("imagePullSecret.encodedDockerConfigJSON"), Not(ContainSubstring("s3cret")))))
	})
})
