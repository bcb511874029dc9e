package admission_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("An update of a Shoot", func() {
	DescribeTable("that is valid is judged for", func(ctx SpecContext, fields, edits []string) {
		shoot := renamed(exampleShoot).With(fixture.ControlPlane + " = {cloudControllerManager: {defaultExternalNetwork: internet}}")
		owner.eventuallyCreate(ctx, shoot)
		Expect(owner.edit(ctx, shoot, edits...).refusedFields()).To(ConsistOf(fields))
	},
		verdict("the access type that it has anyway", nil, fixture.ControlPlane+"/networkAccessType = baseline"),
		verdict("dropping the controlPlaneConfig", nil, fixture.ControlPlane),
		verdict("its own partition as its zone", nil, fixture.Pool+"/zones = [partition-a]"),
		verdict("every immutable field at once", []string{tenant, infrastructure + ".projectID", infrastructure + ".partitionID", controlPlane + ".networkAccessType", controlPlane + ".networkAccessType"},
			fixture.Tenant+" = other", fixture.Infrastructure+"/projectID = other", fixture.Infrastructure+"/partitionID = partition-b", fixture.ControlPlane+"/networkAccessType = restricted"),
		verdict("removing the tenant", []string{tenant}, fixture.Tenant),
		verdict("removing the project", under(infrastructure, "projectID"), fixture.Infrastructure+"/projectID"),
		verdict("a network that an unchanged field still needs", under(controlPlane, "cloudControllerManager.defaultExternalNetwork"), fixture.Firewall+"/networks = [dmz]"),
	)

	It("cannot lift an isolation by dropping the controlPlaneConfig", func(ctx SpecContext) {
		shoot := renamed(exampleShoot).With(fixture.ControlPlane + "/networkAccessType = forbidden")
		owner.eventuallyCreate(ctx, shoot)
		Expect(owner.edit(ctx, shoot, fixture.ControlPlane).err).To(MatchError(ContainSubstring(`networkAccessType: Invalid value: "baseline": field is immutable; it is "forbidden"`)))
	})

	DescribeTable("that today's rules would refuse is judged for", func(ctx SpecContext, fields, edits []string) {
		shoot := renamed(exampleShoot).With(fixture.Tenant, fixture.ControlPlane+"/networkAccessType = restriced", fixture.ControlPlane+"/iamconfig = {}",
			fixture.Firewall+"/logAcceptedConnections = sometimes", fixture.Firewall+"/networks = [internet, dmz]",
			fixture.Firewall+"/rateLimits = [{networkID: gone}, {networkID: internet}]", fixture.Firewall+"/egressRules = [{networkID: dmz, ips: [bad, 192.0.2.1]}]",
			fixture.Pool+"/labels = {cluster.metal-stack.io/name: x}", fixture.Pool+"/volume = {size: 50Gi}")
		stored := unchecked.eventuallyCreate(ctx, shoot)
		reply := owner.edit(ctx, stored.Manifest, edits...)
		Expect(reply.refusedFields()).To(ConsistOf(fields), "%v", reply.err)
	},
		verdict("a label", nil, "/metadata/labels/a = b"),
		verdict("scaling the pool that is at fault", nil, fixture.Pool+"/maximum = 9"),
		verdict("other fields of the configurations that are at fault", nil, fixture.Firewall+"/networks/- = storage", fixture.ControlPlane+"/featureGates/disableCsiLvm = true"),
		verdict("reordered lists", nil, fixture.Firewall+"/networks = [dmz, internet]", fixture.Firewall+"/rateLimits = [{networkID: internet}, {networkID: gone}]",
			fixture.Firewall+"/egressRules/0/ips = [192.0.2.1, bad]", "/spec/provider/workers/1", "/spec/provider/workers/0 = {name: first, minimum: 1, maximum: 1, machine: {type: c1-large-x86}}"),
		verdict("a first tenant", nil, fixture.Tenant+" = example"),
		verdict("correcting the typo to what it has meant", nil, fixture.ControlPlane+"/networkAccessType = restricted"),
		verdict("correcting the typo to something else", under(controlPlane, "networkAccessType"), fixture.ControlPlane+"/networkAccessType = baseline"),
		verdict("one mistake in place of another", []string{firewall + ".egressRules[0].ips[0]", pool + ".labels[cluster.metal-stack.io/name]"},
			fixture.Firewall+"/egressRules/0/ips = [worse]", fixture.Pool+"/labels = {cluster.metal-stack.io/name: other}"),
		verdict("the same mistake once more", []string{firewall + ".rateLimits[2].networkID", "spec.provider.workers[1].volume"},
			fixture.Firewall+"/rateLimits/- = {networkID: gone}", "/spec/provider/workers/1/volume = {size: 50Gi}"),
	)

	It("is not blocked by what its profile has retired, down to its deletion", func(ctx SpecContext) {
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
	DescribeTable("is judged by what it changes:", func(ctx SpecContext, stored, change, refused string) {
		secret := renamed(boundSecret("any", stored))
		unchecked.eventuallyCreate(ctx, secret)
		reply := owner.edit(ctx, secret, "/stringData = "+change)
		Expect(reply.refusedFields()).To(ConsistOf(strings.Fields(refused)))
		Expect(fmt.Sprint(reply.err, reply.warnings)).NotTo(ContainSubstring("31337"))
		Expect(os.ReadFile(garden.AdmissionLogFile)).NotTo(Or(ContainSubstring("s31337"), ContainSubstring(base64.StdEncoding.EncodeToString([]byte("s31337")))))
	},
		Entry("a new key", "{metalAPIHMac: old}", "{metalAPIHMac: s31337}", ""),
		Entry("an emptied key", "{metalAPIHMac: s31337}", `{metalAPIHMac: ""}`, "data[metalAPIHMac]"),
		Entry("a token in place of a key", "{metalAPIHMac: old}", `{metalAPIHMac: "", metalAPIKey: s31337}`, "data[metalAPIKey]"),
		Entry("a new token in place of an old one", "{metalAPIKey: old}", "{metalAPIKey: s31337}", ""),
		Entry("a key in place of a token", "{metalAPIKey: old}", `{metalAPIHMac: s31337, metalAPIKey: ""}`, ""),
		Entry("another key beside invalid ones", "{metalAPIHMac: a, metalAPIKey: b}", "{other: s31337}", ""),
	)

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
