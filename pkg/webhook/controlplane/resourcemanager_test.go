package controlplane_test

import (
	"context"

	resourcemanagerconfigv1alpha1 "github.com/gardener/gardener/pkg/apis/config/resourcemanager/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
)

var _ = Describe("The resource manager's ConfigMap", func() {
	const name = "gardener-resource-manager-1"
	configMap := func(name, config string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{"config.yaml": config}}
	}
	admit := func(ctx context.Context, object, old *corev1.ConfigMap) (config string, err error) {
		GinkgoHelper()
		webhook, err := controlplane.NewForResourceManager(&inmemory.Manager{Client: inmemory.Client()})
		Expect(err).NotTo(HaveOccurred())
		if object, err = inmemory.Admit(ctx, webhook, object, old); err != nil {
			return "", err
		}
		return object.Data["config.yaml"], nil
	}

	It("gets our namespaces in the field that Gardener's own type reads", func(ctx SpecContext) {
		config := resourcemanagerconfigv1alpha1.ResourceManagerConfiguration{
			TargetClientConnection: &resourcemanagerconfigv1alpha1.ClientConnection{Namespaces: []string{"kube-system"}},
		}
		before, err := yaml.Marshal(config)
		Expect(err).NotTo(HaveOccurred())
		after, err := admit(ctx, configMap(name, string(before)), nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(yaml.UnmarshalStrict([]byte(after), &config)).To(Succeed())
		Expect(config.TargetClientConnection.Namespaces).To(HaveExactElements("kube-system", "firewall", "metallb-system", "csi-lvm", "audit"))
	})

	It("keeps the fields of a newer Gardener, and lists no namespace twice", func(ctx SpecContext) {
		Expect(admit(ctx, configMap(name, "{future: {size: 12345678901234567}, targetClientConnection: {qps: 1.5, namespaces: [kube-system, firewall]}}"), nil)).To(
			MatchYAML("{future: {size: 12345678901234567}, targetClientConnection: {qps: 1.5, namespaces: [kube-system, firewall, metallb-system, csi-lvm, audit]}}"))
	})

	DescribeTable("stays as it is with", func(ctx SpecContext, name, config string) {
		Expect(admit(ctx, configMap(name, config), nil)).To(Equal(config))
	},
		Entry("no limit on namespaces", name, "{targetClientConnection: {namespaces: null}}"),
		Entry("an empty list of namespaces", name, "{targetClientConnection: {namespaces: []}}"),
		Entry("no target", name, "{targetClientConnection: null}"),
		Entry("another name", "other", "{targetClientConnection: {namespaces: [a]}}"),
	)

	It("stays as it is in an update, since it is immutable", func(ctx SpecContext) {
		existing := configMap(name, "{targetClientConnection: {namespaces: [kube-system]}}")
		Expect(admit(ctx, existing, existing)).To(Equal(existing.Data["config.yaml"]))
	})

	It("is refused if the namespaces are no list", func(ctx SpecContext) {
		Expect(admit(ctx, configMap(name, "{targetClientConnection: {namespaces: all}}"), nil)).Error().To(MatchError(ContainSubstring("data[config.yaml]")))
	})
})
