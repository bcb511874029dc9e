package admission_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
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

	// shootIn stores a Shoot whose last operation has the state, unless that is empty.
	shootIn := func(ctx context.Context, state string, before ...string) fixture.Manifest {
		GinkgoHelper()
		shoot := renamed(exampleShoot).With(before...)
		owner.eventuallyCreate(ctx, shoot)
		if state != "" {
			status := fmt.Appendf(nil, `{"status": {"lastOperation": {"type": "Reconcile", "state": %q, "lastUpdateTime": "2026-01-01T00:00:00Z"}}}`, state)
			Expect(owner.client.Status().Patch(ctx, object(shoot), client.RawPatch(types.MergePatchType, status))).To(Succeed())
		}
		// The client sorts the keys of the provider's configurations, which Gardener takes for a change of the spec.
		return owner.edit(ctx, shoot).accepted()
	}
	reactionTo := func(ctx context.Context, stored fixture.Manifest, after ...string) reaction {
		GinkgoHelper()
		reply := owner.edit(ctx, stored, after...)
		updated := object(reply.accepted())
		warns, err := ContainElement(ContainSubstring("allow-wipe]: this change starts no reconcile")).Match(reply.warnings)
		Expect(err).NotTo(HaveOccurred())
		return reaction{
			Reconciles: updated.GetGeneration() > object(stored).GetGeneration(), WarnsOfDelay: warns, Operation: updated.GetAnnotations()["gardener.cloud/operation"],
		}
	}

	DescribeTable("starts a reconcile", func(ctx SpecContext, state string, before, after edits) {
		Expect(reactionTo(ctx, shootIn(ctx, state, before...), after...)).To(Equal(reconciles))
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

	DescribeTable("starts none", func(ctx SpecContext, state string, before, after edits, wanted reaction) {
		Expect(reactionTo(ctx, shootIn(ctx, state, before...), after...)).To(Equal(wanted))
	},
		Entry("if the consent stays", "Succeeded", edits{consent}, edits{"/metadata/labels/a = b"}, nothing),
		Entry("for a value that is no consent", "Succeeded", nil, edits{shootConsent + " = 'false'"}, nothing),
		Entry("before the first operation", "", nil, edits{consent}, nothing),
		Entry("without workers", "Succeeded", workerless, edits{consent}, nothing),
		Entry("that would roll out confined edits, and says so", "Succeeded", edits{confined}, edits{consent}, delayed),
		Entry("in the edit that confines the shoot, and says so", "Succeeded", edits{consent}, edits{confined, scaled, shootConsent}, delayed),
		Entry("on a confined pool, and says so", "Succeeded", edits{confined}, edits{poolConsent + given}, delayed),
	)

	DescribeTable("keeps the user's operation", func(ctx SpecContext, state string, wanted reaction) {
		Expect(reactionTo(ctx, shootIn(ctx, state), consent, operation+" = "+wanted.Operation)).To(Equal(wanted))
	},
		Entry("that starts a reconcile itself", "Succeeded", reaction{Operation: "rotate-observability-credentials", Reconciles: true}),
		Entry("that allows no other beside it", "Succeeded", reaction{Operation: "maintain", WarnsOfDelay: true}),
		Entry("that a failed shoot ignores", "Failed", reaction{Operation: "reconcile", WarnsOfDelay: true}),
	)

	It("leaves a shoot in deletion alone", func(ctx SpecContext) {
		shoot := shootIn(ctx, "Failed", "/metadata/finalizers = [example.com/test]", "/metadata/annotations/confirmation.gardener.cloud~1deletion = 'true'")
		Expect(owner.client.Delete(ctx, object(shoot))).To(Succeed())
		Expect(reactionTo(ctx, owner.get(ctx, shoot).accepted(), consent)).To(Equal(nothing))
	})

	It("starts a reconcile from a patch, as kubectl annotate sends it", func(ctx SpecContext) {
		shoot := object(owner.eventuallyCreate(ctx, renamed(exampleShoot)).accepted())
		status := `{"status": {"lastOperation": {"type": "Reconcile", "state": "Error", "lastUpdateTime": "2026-01-01T00:00:00Z"}}}`
		Expect(owner.client.Status().Patch(ctx, shoot, client.RawPatch(types.MergePatchType, []byte(status)))).To(Succeed())
		generation := shoot.GetGeneration()
		annotation := `{"metadata": {"annotations": {"metal.provider.extensions.gardener.cloud/allow-wipe": "true"}}}`
		Expect(owner.client.Patch(ctx, shoot, client.RawPatch(types.MergePatchType, []byte(annotation)))).To(Succeed())
		Expect(shoot.GetGeneration()).To(Equal(generation + 1))
		Expect(shoot.GetAnnotations()).NotTo(HaveKey("gardener.cloud/operation"))
	})
})
