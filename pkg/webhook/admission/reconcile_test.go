package admission_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	shootConsent = "/metadata/annotations/metal.provider.extensions.gardener.cloud~1allow-wipe"
	poolConsent  = fixture.Pool + "/annotations/metal.provider.extensions.gardener.cloud~1allow-wipe"
	given        = " = 'true'"
)

var _ = Describe("A change of the consent to wiping", func() {
	const (
		operation = "/metadata/annotations/gardener.cloud~1operation"
		confined  = "/spec/maintenance/confineSpecUpdateRollout = true"
		consent   = shootConsent + given
		scaled    = fixture.Pool + "/maximum = 9"
	)
	type edits = []string
	// reaction is what the garden makes of an update.
	type reaction struct {
		Reconciles, WarnsOfDelay bool
		// Operation is what stays in the annotation.
		Operation string
	}
	reconciles, delayed, nothing := reaction{Reconciles: true}, reaction{WarnsOfDelay: true}, reaction{}

	reactionTo := func(stored fixture.Manifest, after ...string) reaction {
		GinkgoHelper()
		updated, warnings := apply(stored.With(after...), stored)
		return reaction{
			Reconciles:   metadataOf(updated).Generation > metadataOf(stored).Generation,
			WarnsOfDelay: warns(warnings, "allow-wipe]: this change starts no reconcile"),
			Operation:    metadataOf(updated).Annotations["gardener.cloud/operation"],
		}
	}

	DescribeTable("starts a reconcile", func(state string, before, after edits) {
		Expect(reactionTo(storedShoot(state, before...), after...)).To(Equal(reconciles))
	},
		Entry("when it is given", "Succeeded", nil, edits{consent}),
		Entry("when it is withdrawn", "Succeeded", edits{consent}, edits{shootConsent}),
		Entry("when it is set to false", "Succeeded", edits{consent}, edits{shootConsent + " = 'false'"}),
		Entry("while one runs", "Processing", nil, edits{consent}),
		Entry("after an error", "Error", nil, edits{consent}),
		Entry("after a failure", "Failed", nil, edits{consent}),
		Entry("after a failure that the request does not show", "Failed", nil, edits{consent, "/status"}),
		Entry("in a confined shoot that has an error", "Error", edits{confined}, edits{consent}),
		Entry("in a confined shoot that has failed", "Failed", edits{confined}, edits{consent}),
		Entry("beside an empty operation", "Succeeded", nil, edits{consent, operation + " = ''"}),
		Entry("beside the same operation for the maintenance", "Succeeded", edits{"/metadata/annotations/maintenance.gardener.cloud~1operation = reconcile"}, edits{consent}),
		Entry("beside a field that the defaults put back", "Succeeded", nil, edits{consent, "/spec/networking/pods"}),
		Entry("beside an edit of the spec, and leaves no operation behind", "Succeeded", nil, edits{consent, scaled}),
		Entry("beside an edit of a failed shoot's spec, and leaves no operation behind", "Failed", nil, edits{consent, scaled}),
		Entry("beside a confined shoot's hibernation, and leaves no operation behind", "Error", edits{confined}, edits{consent, "/spec/hibernation/enabled = true"}),
		Entry("on a pool", "Succeeded", nil, edits{poolConsent + given}),
	)

	DescribeTable("starts none", func(state string, before, after edits, wanted reaction) {
		Expect(reactionTo(storedShoot(state, before...), after...)).To(Equal(wanted))
	},
		Entry("if the consent stays", "Succeeded", edits{consent}, edits{"/metadata/labels/a = b"}, nothing),
		Entry("for a value that is no consent", "Succeeded", nil, edits{shootConsent + " = 'false'"}, nothing),
		Entry("before the first operation", "", nil, edits{consent}, nothing),
		Entry("without workers", "Succeeded", edits{"/spec/provider = {type: metal}", "/spec/networking", "/spec/credentialsBindingName"}, edits{consent}, nothing),
		Entry("that would roll out confined edits, and says so", "Succeeded", edits{confined}, edits{consent}, delayed),
		Entry("in the edit that confines the shoot, and says so", "Succeeded", edits{consent}, edits{confined, scaled, shootConsent}, delayed),
		Entry("on a confined pool, and says so", "Succeeded", edits{confined}, edits{poolConsent + given}, delayed),
	)

	DescribeTable("keeps the user's operation", func(state string, wanted reaction) {
		Expect(reactionTo(storedShoot(state), consent, operation+" = "+wanted.Operation)).To(Equal(wanted))
	},
		Entry("that starts a reconcile itself", "Succeeded", reaction{Operation: "rotate-observability-credentials", Reconciles: true}),
		Entry("that allows no other beside it", "Succeeded", reaction{Operation: "maintain", WarnsOfDelay: true}),
		Entry("that a failed shoot ignores", "Failed", reaction{Operation: "reconcile", WarnsOfDelay: true}),
	)

	It("leaves a shoot in deletion alone", func() {
		Expect(reactionTo(storedShoot("Failed").With("/metadata/deletionTimestamp = '2026-01-01T00:00:00Z'"), consent)).To(Equal(nothing))
	})
})

var _ = Describe("A request for the newest firewall image", func() {
	const (
		now       = "/metadata/annotations/metal.provider.extensions.gardener.cloud~1update-firewall-image = now"
		maintain  = "/metadata/annotations/gardener.cloud~1operation = maintain"
		automatic = fixture.Firewall + "/autoUpdateMachineImage = true"
		confined  = "/spec/maintenance/confineSpecUpdateRollout = true"
	)
	type reaction struct{ Requests, Reconciles, WarnsOfRoll, WarnsOfDelay bool }

	// reactionTo also stores the result in shoot.
	reactionTo := func(shoot *fixture.Manifest, edit string) reaction {
		GinkgoHelper()
		before := metadataOf(*shoot)
		updated, warnings := apply(shoot.With(edit), *shoot)
		*shoot = updated
		return reaction{
			Requests:     metalv1alpha1.RequestsFirewallUpdate(metadataOf(updated).Annotations, before.Annotations),
			Reconciles:   metadataOf(updated).Generation > before.Generation,
			WarnsOfRoll:  warns(warnings, "firewall: REPLACES up to 1 machine"),
			WarnsOfDelay: warns(warnings, "update-firewall-image]: this request starts no reconcile"),
		}
	}

	It("gets its time, starts a reconcile and is warned of, as often as it is made", func() {
		shoot := storedShoot("Succeeded")
		for range 2 {
			Expect(reactionTo(&shoot, now)).To(Equal(reaction{Requests: true, Reconciles: true, WarnsOfRoll: true}))
		}
		Expect(metalv1alpha1.FirewallUpdateTime(metadataOf(shoot).Annotations)).To(BeTemporally("~", time.Now(), time.Hour))
		Expect(reactionTo(&shoot, "/metadata/labels/a = b")).To(BeZero())
	})

	It("does not roll out confined edits, and says that it waits", func() {
		Expect(reactionTo(new(storedShoot("Succeeded", confined)), now)).To(Equal(reaction{Requests: true, WarnsOfRoll: true, WarnsOfDelay: true}))
	})

	It("is part of a maintenance on demand, under automatic updates only", func() {
		shoot := storedShoot("Succeeded", automatic)
		Expect(reactionTo(&shoot, maintain)).To(Equal(reaction{Requests: true, WarnsOfRoll: true}))
		Expect(reactionTo(&shoot, "/metadata/labels/a = b")).To(BeZero())
		Expect(reactionTo(new(storedShoot("Succeeded")), maintain)).To(BeZero())
	})
})
