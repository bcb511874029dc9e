package machines_test

import (
	"encoding/json"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A pool", func() {
	var pool machines.Pool
	BeforeEach(func() {
		pool = machines.Pool{
			WorkerPool: extensionsv1alpha1.WorkerPool{
				Name: "default", MachineType: "c1", Minimum: 3, Maximum: 5, MaxSurge: intstr.FromString("50%"), MaxUnavailable: intstr.FromInt32(1),
				NodeAgentSecretName: new("gardener-node-agent-default-0123456789abcdef"),
				Labels:              map[string]string{"team": "a=b,c"},
			},
			Shoot:  fixture.Shoot("baseline"),
			Worker: &extensionsv1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: "ns"}},
			Hash:   "bf1c6", Image: "debian-12", NodeNetworkID: "nodes", UserData: []byte("boot"),
		}
		pool.Worker.Spec = extensionsv1alpha1.WorkerSpec{
			Region: "region", SSHPublicKey: []byte("ssh-rsa key"), SecretRef: corev1.SecretReference{Name: "cloudprovider", Namespace: "ns"},
		}
	})
	class := func() *machinev1alpha1.MachineClass {
		GinkgoHelper()
		rendered, err := pool.Class()
		Expect(err).NotTo(HaveOccurred())
		return rendered
	}
	providerSpec := func() (spec machineclass.ProviderSpec) {
		GinkgoHelper()
		Expect(json.Unmarshal(class().ProviderSpec.Raw, &spec)).To(Succeed())
		return spec
	}

	It("has a class that the stock driver reads, with its tags in order", func() {
		pool.Shoot = fixture.Shoot("restricted")
		Expect(class()).To(And(
			HaveField("Name", "ns-default-bf1c6"),
			HaveField("Provider", "metal"),
			HaveField("SecretRef", &corev1.SecretReference{Name: "ns-default-bf1c6", Namespace: "ns"}),
			HaveField("CredentialsSecretRef", &pool.Worker.Spec.SecretRef),
		))
		Expect(class().ProviderSpec.Raw).To(MatchJSON(`{
			"partition": "partition-a", "project": "project-a", "size": "c1", "image": "debian-12", "network": "nodes",
			"sshKeys": ["ssh-rsa key"],
			"dnsServers": [{"ip": "198.51.100.53"}, {"ip": "198.51.100.54"}], "ntpServers": [{"address": "198.51.100.123"}],
			"tags": ["cluster.metal-stack.io/id=` + fixture.ClusterID + `", "cluster.metal-stack.io/name=ns", "cluster.metal-stack.io/project=project-a",
				"kubernetes.io/cluster=ns", "kubernetes.io/role=node", "node.kubernetes.io/instance-type=c1", "team=a=b,c",
				"topology.kubernetes.io/region=region", "topology.kubernetes.io/zone=partition-a"]}`))
	})

	It("inherits the partition's DNS and NTP in a baseline shoot", func() {
		Expect(providerSpec()).To(And(HaveField("DNSServers", BeEmpty()), HaveField("NTPServers", BeEmpty())))
	})

	It("has no SSH key when access is off", func() {
		pool.Worker.Spec.SSHPublicKey = []byte{}
		Expect(string(class().ProviderSpec.Raw)).NotTo(ContainSubstring("sshKeys"))
	})

	It("cannot replace any fixed tag with a label", func() {
		pool.Labels = nil
		fixed := providerSpec().Tags
		pool.Labels = map[string]string{}
		for _, tag := range fixed {
			key, _, _ := strings.Cut(tag, "=")
			pool.Labels[key] = "another-shoot"
			Expect(machineclass.IsPoolLabel(key)).To(BeFalse(), "the driver would take %s off the running servers", key)
		}
		Expect(providerSpec().Tags).To(And(HaveLen(8), Equal(fixed)))
	})

	It("has a secret that Gardener cleans up, without credentials", func() {
		Expect(pool.ClassSecret()).To(And(
			HaveField("Name", "ns-default-bf1c6"),
			HaveField("Labels", Equal(map[string]string{"gardener.cloud/purpose": "machineclass"})),
			HaveField("Data", Equal(map[string][]byte{"userData": []byte("boot"), "metalAPIURL": []byte(pool.Shoot.Installation.Endpoint)})),
		))
	})

	It("has a complete node template, also without a known capacity", func() {
		capacity := func(cpu string) OmegaMatcher {
			return HaveField("Capacity", BeComparableTo(corev1.ResourceList{"cpu": resource.MustParse(cpu), "gpu": resource.MustParse("0"), "memory": resource.MustParse("0")}))
		}
		Expect(class().NodeTemplate).To(And(capacity("0"), HaveField("InstanceType", "c1"), HaveField("Region", "region"), HaveField("Zone", "partition-a")))

		pool.NodeTemplate = &extensionsv1alpha1.NodeTemplate{Capacity: corev1.ResourceList{"cpu": resource.MustParse("8")}}
		Expect(class().NodeTemplate).To(capacity("8"))
	})

	It("has the same class with a providerConfig that sets nothing, or nothing usable", func() {
		before := class()
		for _, config := range []string{`{"placement": "Cluster", "powerCycleAfter": "1h"}`, `[]`, `{"filesystemLayout": 1, "placement": "Rack", "nodeTemplate": {"capacity": {"cpu": 9, "a.io/b": -1}}}`} {
			pool.ProviderConfig = &runtime.RawExtension{Raw: []byte(config)}
			Expect(class()).To(Equal(before))
		}
	})

	It("has a class with its layout, a placement tag of its own, and its extended resources", func() {
		pool.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"filesystemLayout": "raid1", "placement": "Pool", "nodeTemplate": {"capacity": {"a.io/b": 4}}, "powerCycleAfter": 1}`)}
		own := "metal.provider.extensions.gardener.cloud/pool=" + fixture.ClusterID + ".default"
		Expect(providerSpec()).To(And(HaveField("FilesystemLayout", "raid1"), HaveField("PlacementTag", own), HaveField("Tags", ContainElement(own))))
		Expect(pool.Deployment().Labels).To(Equal(map[string]string{"team": "a=b,c", machineclass.TagKeyPool: fixture.ClusterID + ".default"}))
		Expect(machineclass.IsPoolLabel(machineclass.TagKeyPool)).To(BeTrue(), "the driver would not tag the running servers")
		Expect(class().NodeTemplate.Capacity).To(And(HaveLen(4), HaveKeyWithValue(corev1.ResourceName("a.io/b"), resource.MustParse("4"))))
	})

	It("has one deployment with its bounds undivided, whatever its zones", func() {
		pool.Zones, pool.Priority = []string{"a", "b"}, new(int32(7))
		Expect(pool.Deployment()).To(And(
			HaveField("Name", "ns-default"), HaveField("PoolName", "default"), HaveField("ClassName", "ns-default-bf1c6"),
			HaveField("Minimum", int32(3)), HaveField("Maximum", int32(5)), HaveField("Priority", pool.Priority), HaveField("Labels", pool.Labels),
			HaveField("Strategy.RollingUpdate.UpdateConfiguration", machinev1alpha1.UpdateConfiguration{MaxSurge: &pool.MaxSurge, MaxUnavailable: &pool.MaxUnavailable}),
		))
	})

	DescribeTable("is not rolled if it asks for", func(strategy gardencorev1beta1.MachineUpdateStrategy, orchestration machinev1alpha1.OrchestrationType) {
		pool.UpdateStrategy = &strategy
		Expect(pool.Deployment().Strategy).To(And(HaveField("RollingUpdate", BeNil()), HaveField("InPlaceUpdate.OrchestrationType", orchestration)))
	},
		Entry(nil, gardencorev1beta1.AutoInPlaceUpdate, machinev1alpha1.OrchestrationTypeAuto),
		Entry(nil, gardencorev1beta1.ManualInPlaceUpdate, machinev1alpha1.OrchestrationTypeManual),
	)

	DescribeTable("that asks for in-place updates has the strategy", func(liveLabels map[string]string, sameClass bool, strategy string) {
		pool.UpdateStrategy = new(gardencorev1beta1.AutoInPlaceUpdate)
		pool.LiveTemplate.Labels, pool.LiveTemplate.Spec.Class.Name = liveLabels, pool.ClassName()
		if !sameClass {
			pool.Hash = "other"
		}
		Expect(pool.Deployment().Strategy.Type).To(BeEquivalentTo(strategy))
	},
		Entry("with which it was taken over, while its class stays", nil, true, "RollingUpdate"),
		Entry("that it asks for once its class changes", nil, false, "InPlaceUpdate"),
		Entry("that it asks for from then on", map[string]string{"worker.gardener.cloud/name": "web"}, true, "InPlaceUpdate"),
	)

	Describe("hash", func() {
		const (
			keep = "cluster.metal-stack.io/keep-worker-hash"
			use  = "cluster.metal-stack.io/use-worker-hash-default"
		)
		hash := func(annotations map[string]string, liveClass string) (string, error) {
			cluster := &extensionscontroller.Cluster{Shoot: &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}}}
			return machines.Hash(pool.WorkerPool, cluster, liveClass)
		}

		DescribeTable("is", func(annotations map[string]string, liveClass, expected string) {
			Expect(hash(annotations, liveClass)).To(Equal(expected))
		},
			Entry("Gardener's own", nil, "ns-default-aaaaa", "bf1c6"),
			Entry("the live one when pinned", map[string]string{keep: ""}, "ns-default-aaaaa", "aaaaa"),
			Entry("the live one whatever the pin's value", map[string]string{keep: "false"}, "ns-default-aaaaa", "aaaaa"),
			Entry("the live one when that is stated", map[string]string{keep: "", use: "aaaaa"}, "ns-default-aaaaa", "aaaaa"),
			Entry("the stated one without a live one", map[string]string{keep: "", use: "ccccc"}, "", "ccccc"),
			Entry("Gardener's for a new pool of a pinned shoot", map[string]string{keep: "", use + "-2": "ccccc"}, "", "bf1c6"),
			Entry("Gardener's if it is stated without the pin", map[string]string{use: "ccccc"}, "", "bf1c6"),
		)

		It("ignores everything that is ours but the layout", func() {
			pool.ProviderConfig, pool.Labels = fixture.Raw(map[string]string{"any": "thing", "placement": "Pool", "powerCycleAfter": "1h"}), nil
			Expect(hash(nil, "")).To(Equal("bf1c6"))
			pool.ProviderConfig = fixture.Raw(map[string]string{"filesystemLayout": "raid1"})
			Expect(hash(nil, "")).To(Equal("6fafa"))
			Expect(hash(map[string]string{keep: ""}, "ns-default-bf1c6")).To(Equal("bf1c6"))
		})

		DescribeTable("is refused if the stated one", func(stated, liveClass string) {
			Expect(hash(map[string]string{keep: "", use: stated}, liveClass)).Error().To(fixture.BeAConfigurationProblem(use))
		},
			Entry("differs from the live one", "ccccc", "ns-default-aaaaa"),
			Entry("is empty", "", ""),
			Entry("cannot end a name", "../x", ""),
			Entry("would not be read back whole", "ab-cd", ""),
		)
	})

	DescribeTable("takes its image from", func(configured, inUse []metalv1alpha1.MachineImage, expected string) {
		Expect(machines.ResolveImage(extensionsv1alpha1.MachineImage{Name: "ubuntu", Version: "24.4"}, configured, inUse)).To(
			Equal(metalv1alpha1.MachineImage{Name: "ubuntu", Version: "24.4", Image: expected}))
	},
		Entry("the configuration first", images("24.4", "configured"), images("24.4", "stored"), "configured"),
		Entry("the status next", images("24.4.0", "configured"), images("24.4", "stored"), "stored"),
		Entry("its name and version last", nil, images("22.4", "stored"), "ubuntu-24.4"),
	)
})

func images(version, id string) []metalv1alpha1.MachineImage {
	return []metalv1alpha1.MachineImage{{Name: "ubuntu", Version: version, Image: id}}
}
