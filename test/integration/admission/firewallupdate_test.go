package admission_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A request for the newest firewall image", func() {
	const (
		now       = "/metadata/annotations/metal.provider.extensions.gardener.cloud~1update-firewall-image = now"
		maintain  = "/metadata/annotations/gardener.cloud~1operation = maintain"
		automatic = fixture.Firewall + "/autoUpdateMachineImage = true"
		confined  = "/spec/maintenance/confineSpecUpdateRollout = true"
	)
	type reaction struct{ Requests, Reconciles, WarnsOfRoll, WarnsOfDelay bool }

	running := func(ctx SpecContext, edits ...string) fixture.Manifest {
		GinkgoHelper()
		shoot := renamed(exampleShoot).With(edits...)
		owner.eventuallyCreate(ctx, shoot)
		status := `{"status": {"lastOperation": {"type": "Reconcile", "state": "Succeeded", "lastUpdateTime": "2026-01-01T00:00:00Z"}}}`
		Expect(owner.client.Status().Patch(ctx, object(shoot), client.RawPatch(types.MergePatchType, []byte(status)))).To(Succeed())
		// The client sorts the keys of the provider's configurations, which Gardener takes for a change of the spec.
		return owner.edit(ctx, shoot).accepted()
	}
	reactionTo := func(ctx SpecContext, shoot fixture.Manifest, edit string) reaction {
		GinkgoHelper()
		before := object(owner.get(ctx, shoot).accepted())
		reply := owner.edit(ctx, shoot, edit)
		after := object(reply.accepted())
		warns := func(text string) bool {
			found, err := ContainElement(ContainSubstring(text)).Match(reply.warnings)
			Expect(err).NotTo(HaveOccurred())
			return found
		}
		return reaction{
			Requests:     metalv1alpha1.RequestsFirewallUpdate(after.GetAnnotations(), before.GetAnnotations()),
			Reconciles:   after.GetGeneration() > before.GetGeneration(),
			WarnsOfRoll:  warns("firewall: REPLACES up to 1 machine"),
			WarnsOfDelay: warns("update-firewall-image]: this request starts no reconcile"),
		}
	}

	It("gets its time, starts a reconcile and is warned of, as often as it is made", func(ctx SpecContext) {
		shoot := running(ctx)
		for range 2 {
			Expect(reactionTo(ctx, shoot, now)).To(Equal(reaction{Requests: true, Reconciles: true, WarnsOfRoll: true}))
		}
		Expect(metalv1alpha1.FirewallUpdateTime(object(owner.get(ctx, shoot).accepted()).GetAnnotations())).To(BeTemporally("~", time.Now(), time.Hour))
		Expect(reactionTo(ctx, shoot, "/metadata/labels/a = b")).To(BeZero())
	})

	It("does not roll out confined edits, and says that it waits", func(ctx SpecContext) {
		Expect(reactionTo(ctx, running(ctx, confined), now)).To(Equal(reaction{Requests: true, WarnsOfRoll: true, WarnsOfDelay: true}))
	})

	It("is part of a maintenance on demand, under automatic updates only", func(ctx SpecContext) {
		shoot := running(ctx, automatic)
		Expect(reactionTo(ctx, shoot, maintain)).To(Equal(reaction{Requests: true, WarnsOfRoll: true}))
		Expect(reactionTo(ctx, shoot, "/metadata/labels/a = b")).To(BeZero())
		Expect(reactionTo(ctx, running(ctx), maintain)).To(BeZero())
	})
})
