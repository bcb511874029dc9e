package admission_test

import (
	"encoding/base64"
	"fmt"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("An update of a Shoot", func() {
	It("is not blocked by what its profile has dropped, down to its deletion", func(ctx SpecContext) {
		own := renamed(profile)
		owner.eventuallyCreate(ctx, own)
		shoot := shootOn(own).With(fixture.Firewall+"/controllerVersion = v2.4.0", "/metadata/finalizers = [example.com/test]")
		owner.eventuallyCreate(ctx, shoot)
		owner.edit(ctx, own, fixture.Installation+"/firewallImages = [firewall-ubuntu-4.0]", fixture.Installation+"/firewallControllerVersions/1",
			fixture.Installation+"/partitions/partition-a/firewallTypes = [new]").accepted()
		Eventually(func() []string { return owner.try(ctx, renamed(shoot)).refusedFields() }).Should(ConsistOf(under(firewall, "image size controllerVersion")))

		owner.edit(ctx, shoot, fixture.Pool+"/maximum = 9", fixture.Firewall+"/logAcceptedConnections = true").accepted()
		Expect(owner.edit(ctx, shoot, fixture.Firewall+"/image = firewall-ubuntu-3.0.20260601").refusedFields()).To(ConsistOf(firewall + ".image"))

		owner.edit(ctx, shoot, `/metadata/annotations/confirmation.gardener.cloud~1deletion = "true"`).accepted()
		Expect(owner.client.Delete(ctx, object(shoot))).To(Succeed())
		owner.edit(ctx, shoot, "/metadata/finalizers").accepted()
		Expect(owner.get(ctx, shoot).err).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})
})

var _ = Describe("An update of credentials", func() {
	It("is validated, and no value reaches the reply or the log", func(ctx SpecContext) {
		secret := renamed(boundSecret("any", "{metalAPIHMac: old}"))
		owner.eventuallyCreate(ctx, secret)
		owner.edit(ctx, secret, "/stringData = {metalAPIHMac: s31337}").accepted()
		reply := owner.edit(ctx, secret, `/stringData = {metalAPIHMac: "", metalAPIKey: s31337}`)
		Expect(reply.refusedFields()).To(ConsistOf("data[metalAPIKey]"))
		Expect(fmt.Sprint(reply.err, reply.warnings)).NotTo(ContainSubstring("31337"))
		Expect(os.ReadFile(garden.AdmissionLogFile)).NotTo(Or(ContainSubstring("s31337"), ContainSubstring(base64.StdEncoding.EncodeToString([]byte("s31337")))))
	})

	It("leaves a stored binding to a token alone", func(ctx SpecContext) {
		secret := renamed(exampleSecret).With("/stringData = {metalAPIKey: token}")
		owner.eventuallyCreate(ctx, secret)
		for reference, binding := range map[string]fixture.Manifest{"credentialsRef": exampleBinding, "secretRef": secretBinding} {
			binding = renamed(binding).With("/" + reference + "/name = " + nameOf(secret))
			unchecked.eventuallyCreate(ctx, binding)
			Expect(owner.edit(ctx, binding, "/metadata/labels/a = b").err).To(Succeed())
		}
	})
})
