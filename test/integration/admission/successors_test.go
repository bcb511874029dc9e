package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = DescribeTable("A Shoot is warned until it disables the storage that an extension replaces", func(ctx SpecContext, extensionType, gate string) {
	m := renamed(exampleShoot.With("/spec/extensions = [{type: " + extensionType + "}]"))
	Expect(owner.try(ctx, m).warnings).To(ContainElement(And(ContainSubstring("featureGates."+gate), ContainSubstring(extensionType))))
	Expect(validateManifests(ctx, profile, m).Warnings).To(ContainElement(HaveField("Field", HaveSuffix(gate))))

	reply := owner.try(ctx, m.With(fixture.ControlPlane+"/featureGates/"+gate+" = true"))
	Expect(reply.err).NotTo(HaveOccurred())
	Expect(reply.warnings).NotTo(ContainElement(ContainSubstring(gate)))
},
	Entry(nil, "csi-driver-lvm", "disableCsiLvm"),
	Entry(nil, "duros", "disableDuros"),
)
