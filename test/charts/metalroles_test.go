package charts_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent/metalroles"
)

var _ = Describe("The values of metal-roles", func() {
	It("configure the provider, and keep the pull secret in the seed", func() {
		objects := render(bundle.Provider, metalroles.ProviderValues)
		Expect(configSecret(objects).Annotations).To(ConsistOf("config.egressDestinations"))
		Expect(loadConfig(objects)).To(And(
			HaveField("Storage.Duros.Enabled", true), HaveField("Storage.Duros.PartitionConfig", HaveKey("partition-a")),
			HaveField("ImagePullSecret.InShoots", false), HaveField("NetworkPolicies.IngressController.Namespace", "ingress-nginx"),
		))
	})

	It("configure the provider without a machine image or a storage class", func() {
		Expect(loadConfig(render(bundle.Provider, metalroles.ProviderValues, "config: {machineImages: , etcd: {storage: {className: }}}"))).To(And(
			HaveField("MachineImages", BeEmpty()), HaveField("ETCD.Storage.ClassName", BeNil())))
	})

	It("configure admission", func() {
		Expect(render(bundle.AdmissionApplication, metalroles.AdmissionValues)).To(Equal(render(bundle.AdmissionApplication)))
		Expect(container(render(bundle.AdmissionRuntime, metalroles.AdmissionValues))).To(And(
			HaveField("Image", "mirror.example.com/gardener-extension-provider-metal:v1.2.3"),
			HaveField("Args", ContainElement("--webhook-config-server-port=443")),
			HaveField("Env", Not(ContainElement(HaveField("Name", HavePrefix("DEFAULTER_"))))),
		))
	})
})
