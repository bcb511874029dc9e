package admission_test

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = DescribeTable("A Shoot is warned until it disables the storage that an extension replaces", func(ctx SpecContext, extensionType, gate string) {
	registration := &gardencorev1beta1.ControllerRegistration{
		ObjectMeta: metav1.ObjectMeta{Name: extensionType},
		Spec:       gardencorev1beta1.ControllerRegistrationSpec{Resources: []gardencorev1beta1.ControllerResource{{Kind: "Extension", Type: extensionType}}},
	}
	Expect(garden.Client.Create(ctx, registration)).To(Succeed())
	DeferCleanup(func(ctx SpecContext) error { return garden.Client.Delete(ctx, registration) })
	m := renamed(exampleShoot.With("/spec/extensions = [{type: " + extensionType + "}]"))
	Eventually(func() error { return owner.try(ctx, m).err }).Should(Succeed())

	Expect(owner.try(ctx, m).warnings).To(ContainElement(And(ContainSubstring("featureGates."+gate), ContainSubstring(extensionType))))
	Expect(validateManifests(ctx, profile, m).Warnings).To(ContainElement(HaveField("Field", HaveSuffix(gate))))

	reply := owner.try(ctx, m.With(fixture.ControlPlane+"/featureGates/"+gate+" = true"))
	Expect(reply.err).NotTo(HaveOccurred())
	Expect(reply.warnings).NotTo(ContainElement(ContainSubstring(gate)))
},
	Entry(nil, "csi-driver-lvm", "disableCsiLvm"),
	Entry(nil, "duros", "disableDuros"),
)
