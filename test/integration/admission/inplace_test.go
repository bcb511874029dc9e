package admission_test

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("In-place pools", Ordered, ContinueOnFailure, func() {
	const (
		inPlace      = fixture.Pool + "/updateStrategy = AutoInPlaceUpdate"
		version      = poolMachine + "/image/version"
		versionField = pool + ".machine.image.version"
		mark         = "/inPlaceUpdates = {supported: true, minVersionForUpdate: 12.0.20260601}"
	)
	markingBuilds := renamed(profile).With("/spec/machineImages/0/versions/0"+mark, "/spec/machineImages/0/versions/1"+mark)
	machineIn := func(shoot fixture.Manifest) string { return machineOf(decodeInto[gardencorev1beta1.Shoot](shoot)) }
	var maintenance *user
	BeforeAll(func(ctx SpecContext) {
		maintenance = newUser(rest.ImpersonationConfig{UserName: "system:serviceaccount:kube-system:gardener-controller-manager", Groups: []string{"system:masters"}})
		Expect(owner.eventuallyCreate(ctx, markingBuilds).warnings).To(ContainElement(HavePrefix("spec.machineImages[0].versions[0].inPlaceUpdates.supported")))
	})

	It("get a version that works by default, which rolling pools do not get even by its name", func(ctx SpecContext) {
		Expect(machineIn(owner.try(ctx, exampleShoot.With(inPlace, poolMachine+"/image")).accepted())).To(Equal("amd64 debian 12.0"))
		Expect(machineIn(owner.try(ctx, exampleShoot.With(version+" = '12.0'")).accepted())).To(Equal("amd64 debian 12.0.20260901"))
	})

	It("keep a version that works, and let the rest of a maintenance pass", func(ctx SpecContext) {
		shoot := shootOn(markingBuilds).With(inPlace, version+" = '12.0'")
		owner.eventuallyCreate(ctx, shoot)
		update := []string{version + " = 12.0.20260901", "/spec/kubernetes/version = 1.35.4"}
		Expect(owner.edit(ctx, shoot, update...).refusedFields()).To(ConsistOf(versionField))

		maintained := maintenance.edit(ctx, shoot, update...).accepted()
		Expect(machineIn(maintained)).To(Equal("amd64 debian 12.0"))
		Expect(maintained.At("/spec/kubernetes/version")).To(Equal(`"1.35.4"`))
	})

	It("are refused on a build, but block no edit if they have one already", func(ctx SpecContext) {
		shoot := shootOn(markingBuilds).With(inPlace, version+" = 12.0.20260601")
		Expect(owner.try(ctx, shoot).refusedFields()).To(ConsistOf(versionField))

		unchecked.eventuallyCreate(ctx, shoot)
		for _, reply := range []outcome{owner.edit(ctx, shoot, "/metadata/labels/a = b"), maintenance.edit(ctx, shoot, version+" = 12.0.20260901")} {
			Expect(reply.err).To(Succeed())
			Expect(reply.warnings).To(ContainElement(HavePrefix(versionField)))
		}
	})

	It("cannot be exempted by a project", func(ctx SpecContext) {
		child := renamed(childWithCapabilities).With("/spec/parent/name = "+nameOf(markingBuilds), "/spec/machineTypes", "/spec/machineImages", "/spec/providerConfig/updatableImages = [debian]")
		Expect(owner.try(ctx, child).refusedFields()).To(ConsistOf("spec.providerConfig.updatableImages"))
	})
})
