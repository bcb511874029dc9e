package admission_test

import (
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
	withInPlaceBuilds := renamed(profile).With("/spec/machineImages/0/versions/0"+mark, "/spec/machineImages/0/versions/1"+mark)
	var maintenance *user
	BeforeAll(func(ctx SpecContext) {
		maintenance = newUser(rest.ImpersonationConfig{UserName: "system:serviceaccount:kube-system:gardener-controller-manager", Groups: []string{"system:masters"}})
		Expect(owner.eventuallyCreate(ctx, withInPlaceBuilds).warnings).To(ContainElement(HavePrefix("spec.machineImages[0].versions[0].inPlaceUpdates.supported")))
	})

	It("get a version that works by default, which rolling pools do not get even by its name", func(ctx SpecContext) {
		Expect(machineOf(owner.try(ctx, exampleShoot.With(inPlace, poolMachine+"/image")).accepted())).To(Equal("amd64 debian 12.0"))
		Expect(machineOf(owner.try(ctx, exampleShoot.With(version+" = '12.0'")).accepted())).To(Equal("amd64 debian 12.0.20260901"))
	})

	It("keep a version that works, and let the rest of a maintenance pass", func(ctx SpecContext) {
		shoot := shootOn(withInPlaceBuilds).With(inPlace, version+" = '12.0'")
		owner.eventuallyCreate(ctx, shoot)
		update := []string{version + " = 12.0.20260901", "/spec/kubernetes/version = 1.35.4"}
		Expect(owner.edit(ctx, shoot, update...).refusedFields()).To(ConsistOf(versionField))

		maintained := maintenance.edit(ctx, shoot, update...).accepted()
		Expect(machineOf(maintained)).To(Equal("amd64 debian 12.0"))
		Expect(maintained.At("/spec/kubernetes/version")).To(Equal(`"1.35.4"`))
	})
})
