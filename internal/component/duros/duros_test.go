package duros_test

import (
	"github.com/metal-stack/metal-lib/pkg/tag"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("duros-controller", func() {
	var system configv1alpha1.DurosPartitionConfiguration
	BeforeEach(func() {
		system = configv1alpha1.DurosPartitionConfiguration{
			Endpoints: []string{"a:4420", "b:4420"}, APIEndpoint: "api:443",
			AdminKey: "s3cret-1", AdminToken: "s3cret-2", APICA: "s3cret-3", APICert: "s3cret-4", APIKey: "s3cret-5",
		}
	})
	render := func() (corev1.PodTemplateSpec, *corev1.Secret) {
		GinkgoHelper()
		objects, err := duros.SeedObjects(duros.Values{Shoot: fixture.Shoot("baseline"), System: system})
		Expect(err).NotTo(HaveOccurred())
		return fixture.Named[*appsv1.Deployment](objects, "duros-controller").Spec.Template, fixture.Named[*corev1.Secret](objects, "duros-admin")
	}

	It("gets its credentials as files", func() {
		pod, secret := render()
		Expect(pod.Spec.Containers[0].Args).To(ContainElements("-namespace="+fixture.Namespace, "-endpoints=a:4420,b:4420", "-api-endpoint=api:443",
			"-admin-key=/duros/admin-key", "-admin-token=/duros/admin-token", "-api-ca=/duros/api-ca", "-api-cert=/duros/api-cert", "-api-key=/duros/api-key"))
		Expect(secret.Data).To(And(HaveLen(5), HaveKeyWithValue("admin-token", []byte("s3cret-2"))))
		Expect(string(fixture.Raw(pod).Raw)).NotTo(ContainSubstring("s3cret"))
	})

	It("rolls when any of them is rotated", func() {
		for _, credential := range []*string{&system.AdminKey, &system.AdminToken, &system.APICA, &system.APICert, &system.APIKey} {
			before, _ := render()
			*credential = "rotated"
			after, _ := render()
			Expect(after.Annotations).NotTo(Equal(before.Annotations))
		}
	})

	It("is not given a CA that it would ignore", func() {
		system.APICert = ""
		pod, secret := render()
		Expect(pod.Spec.Containers[0].Args).NotTo(ContainElement(HavePrefix("-api-ca")))
		Expect(secret.Data).To(HaveLen(2))
	})

	DescribeTable("finds the storage", func(ctx SpecContext, partition string, labels map[string]string, reachable bool) {
		sim, s := fixture.StartMetal(), fixture.Shoot("baseline")
		Expect(sim.AddPartition(metalsim.Partition{ID: partition})).To(Succeed())
		Expect(sim.AddNetwork(metalsim.Network{ID: "second", PartitionID: partition, Labels: labels})).To(Succeed())
		s.Firewall.Networks = append(s.Firewall.Networks, "second")
		api, err := metal.NewConnector(metal.DefaultTimeout).Connect(sim.URL(), fixture.Credentials())
		Expect(err).NotTo(HaveOccurred())
		Expect(duros.IsReachable(s, func(id string) (metal.Network, error) { return api.Network(ctx, id) })).To(Equal(reachable))
	},
		Entry("behind a labelled network of the partition", fixture.Partition, map[string]string{tag.NetworkPartitionStorage: ""}, true),
		Entry("not behind another partition's", "partition-b", map[string]string{tag.NetworkPartitionStorage: ""}, false),
		Entry("not without the label", fixture.Partition, nil, false),
	)
})
