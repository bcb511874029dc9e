package admission_test

import (
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	webhookadmission "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	olderImage = fixture.Pool + "/machine/image/version = 12.0.20260601"
	manual     = "/spec/maintenance/autoUpdate = {kubernetesVersion: false, machineImageVersion: false}"
)

var _ = Describe("An edit of a profile", func() {
	type edits = []string
	const (
		newBuild = "/spec/machineImages/0/versions/- = {version: 12.0.20261201}"
		onChild  = "/spec/cloudProfile = {kind: NamespacedCloudProfile, name: own}"
	)
	child := fakegarden.NamespacedProfile()
	// gardenWith holds the Shoots s0, s1 and so on, each with its edits.
	gardenWith := func(each ...edits) webhooks {
		objects := []client.Object{fakegarden.StoredProfile(profile), fakegarden.Decode[gardencorev1beta1.NamespacedCloudProfile](child)}
		stored := storedShoot("Succeeded", "/spec/maintenance/timeWindow = {begin: 220000+0000, end: 230000+0000}")
		for i, own := range each {
			m := stored.With(fmt.Sprint("/metadata/name = s", i), "/metadata/labels = {provider.extensions.gardener.cloud/metal: 'true'}").With(own...)
			objects = append(objects, fakegarden.Decode[gardencorev1beta1.Shoot](m))
		}
		return newWebhooks(objects...)
	}
	edit := func(garden webhooks, edits ...string) webhookadmission.Response {
		asStored := func(m fixture.Manifest) fixture.Manifest { return fixture.Raw(fakegarden.StoredProfile(m)).Raw }
		return send(garden.validator, requestFor(asStored(profile.With(edits...)), asStored(profile)))
	}

	It("gets one warning with the shoots and machines that it rolls", func() {
		response := edit(gardenWith(nil, edits{manual}, edits{olderImage}, edits{onChild}, nil, nil, edits{"/spec/cloudProfile/name = other"}), newBuild)
		Expect(response.Allowed).To(BeTrue())
		Expect(response.Warnings).To(ConsistOf(MatchRegexp(`^summary: this edit will ROLL 4 shoots and wipe 8 to 12 machines, in maintenance windows from [-0-9]+ 22:00 UTC: ` +
			`garden-dev/s0, garden-dev/s3, garden-dev/s4, …; gardener-extension plan --from lists them$`)))
	})

	It("gets it for an expiry that lies far ahead", func() {
		Expect(edit(gardenWith(edits{manual}), "/spec/kubernetes/versions/1/expirationDate = '2100-07-01T00:00:00Z'").Warnings).To(
			ConsistOf(ContainSubstring("ROLL 1 shoot and wipe 3 to 5 machines, in maintenance windows from 2100-07-01 22:00 UTC: garden-dev/s0;")))
	})

	It("gets none if it rolls nothing", func() {
		Expect(edit(gardenWith(nil, edits{olderImage}), "/spec/kubernetes/versions/- = {version: 1.34.9}").Warnings).To(BeEmpty())
	})

	It("is told if a shoot could not be checked", func() {
		Expect(edit(gardenWith(edits{manual}, edits{"/spec/kubernetes/version = banana"}), newBuild).Warnings).To(ConsistOf(ContainSubstring("1 of 2 could not be checked")))
	})

	It("gets it as a NamespacedCloudProfile too", func() {
		expires := child.With("/spec/kubernetes/versions = [{version: 1.34.3, expirationDate: '2100-07-01T00:00:00Z'}]")
		Expect(send(gardenWith(nil, edits{onChild}).validator, requestFor(expires, child)).Warnings).To(ConsistOf(MatchRegexp("ROLL 1 shoot .*: garden-dev/s1;")))
	})

	It("is refused if it would break a forbidden shoot", func() {
		const withoutDNS = fixture.Isolation + "/allowedNetworks/egress = [192.0.2.0/24]"
		Expect(edit(gardenWith(nil), withoutDNS).Allowed).To(BeTrue())
		response := edit(gardenWith(nil, edits{onChild, fixture.ControlPlane + "/networkAccessType = forbidden"}), withoutDNS)
		Expect(refusedFields(response)).To(ConsistOf(HaveSuffix("allowedNetworks.egress")))
		Expect(response.Result.Message).To(ContainSubstring("garden-dev/s1"))
	})
})

var _ = Describe("An update of a Shoot", func() {
	DescribeTable("is warned of a roll that it brings on in a maintenance:", func(stored []string, edit string, wanted OmegaMatcher) {
		old := storedShoot("Succeeded", append(stored, olderImage)...)
		_, warnings := apply(old.With(edit), old)
		Expect(warnings).To(wanted)
	},
		Entry("automatic updates", []string{manual}, "/spec/maintenance/autoUpdate/machineImageVersion = true",
			ConsistOf(MatchRegexp("^pool default: REPLACES 2 to 3 machines.*; in the maintenance on .* UTC; caused by spec.provider.workers.0..machine.image.version"))),
		Entry("the operation", nil, "/metadata/annotations/gardener.cloud~1operation = maintain", ConsistOf(ContainSubstring("in the maintenance at once"))),
		Entry("not one that was due", nil, fixture.Pool+"/labels/a = b", BeEmpty()),
	)

	It("gets a first warning that sums up, if the others could be cut off", func() {
		var pools []string
		for i := range 40 {
			pools = append(pools, fmt.Sprintf("{name: p%d, minimum: 1, maximum: 2, machine: {type: c1-medium-x86}}", i))
		}
		stored := storedShoot("Succeeded", "/spec/provider/workers = ["+strings.Join(pools, ", ")+"]")
		_, warnings := apply(stored.With("/spec/kubernetes/version = 1.35.4"), stored)
		Expect(warnings).To(HaveLen(41))
		Expect(warnings[0]).To(Equal("summary: this edit WIPES 40 to 80 machines in 40 pools and firewalls; 40 warnings follow, and may be cut off"))
	})
})
