package storage_test

import (
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/storage"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

type offer = []configv1alpha1.DurosStorageClass

func config(local, encryption bool, className ...string) metalv1alpha1.ControlPlaneConfig {
	config := metalv1alpha1.ControlPlaneConfig{FeatureGates: metalv1alpha1.ControlPlaneFeatures{DisableCsiLvm: new(!local), DurosStorageEncryption: &encryption}}
	if len(className) > 0 {
		config.CustomDefaultStorageClass = &metalv1alpha1.CustomDefaultStorageClass{ClassName: className[0]}
	}
	return config
}

var _ = Describe("The default class", func() {
	var (
		silver = configv1alpha1.DurosStorageClass{Name: "silver", ReplicaCount: 2}
		gold   = configv1alpha1.DurosStorageClass{Name: "gold", ReplicaCount: 3}
		sealed = configv1alpha1.DurosStorageClass{Name: "sealed", ReplicaCount: 3, Encryption: true}
	)

	DescribeTable("is", func(config metalv1alpha1.ControlPlaneConfig, offered offer, expected string) {
		Expect(storage.Choose(config, offered).Default).To(Equal(expected))
	},
		Entry("csi-lvm without any setting", metalv1alpha1.ControlPlaneConfig{}, offer{gold}, "csi-lvm"),
		Entry("the Duros class with most replicas without csi-lvm", config(false, false), offer{silver, gold}, "gold"),
		Entry("unencrypted on a tie", config(false, true), offer{sealed, gold}, "gold"),
		Entry("unencrypted even with fewer replicas", config(false, true), offer{sealed, silver}, "silver"),
		Entry("encrypted if there is no other", config(false, true), offer{sealed}, "sealed"),
		Entry("none without any class", config(false, false), nil, ""),
		Entry("csi-lvm by name", config(true, false, "csi-lvm"), offer{gold}, "csi-lvm"),
		Entry("none if the named csi-lvm is off", config(false, false, "csi-lvm"), offer{gold}, ""),
		Entry("a Duros class by name", config(true, false, "silver"), offer{silver, gold}, "silver"),
		Entry("an encrypted class by name", config(false, true, "sealed"), offer{sealed, gold}, "sealed"),
		Entry("none if the named class is not deployed", config(true, false, "sealed"), offer{sealed, gold}, ""),
		Entry("none for an empty name", config(true, false, ""), offer{gold}, ""),
		Entry("none for another name", config(true, false, "own"), offer{gold}, ""),
	)

	It("leaves out Duros if the shoot may use none of its classes", func() {
		Expect(storage.Choose(config(true, false), offer{sealed}).Duros).To(BeEmpty())
	})

	It("is none of Duros if the shoot has disabled that", func() {
		disabled := config(false, false, "gold")
		disabled.FeatureGates.DisableDuros = new(true)
		Expect(storage.Choose(disabled, offer{gold})).To(BeZero())
	})

	It("is never more than one", func() {
		random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // seeded on purpose
		names := []string{"a", "b", "c", "", "csi-lvm", "own"}
		for range 500 {
			var offered offer
			for _, name := range names[:random.IntN(4)] {
				offered = append(offered, configv1alpha1.DurosStorageClass{Name: name, ReplicaCount: random.IntN(3), Encryption: random.IntN(2) == 0})
			}
			customDefault := []string{names[random.IntN(len(names))]}[:random.IntN(2)]
			classes := storage.Choose(config(random.IntN(2) == 0, random.IntN(2) == 0, customDefault...), offered)

			for _, class := range classes.Duros {
				Expect(class.Default).To(Equal(class.Name == classes.Default))
			}
			Expect(classes.Default == "" || classes.Has(classes.Default)).To(BeTrue())
		}
	})
})
