package protection_test

import (
	"context"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

func states(ctx context.Context, workers ...worker) []protection.State {
	GinkgoHelper()
	sync(ctx)
	var all []protection.State
	for _, w := range workers {
		all = append(all, w.state(ctx))
	}
	return all
}

var _ = Describe("A pool", func() {
	It("lets as many held nodes go at once as maxUnavailable allows, in whichever sets they are", func(ctx SpecContext) {
		p := newPool(ctx, 3)
		oldest, old, current := p.addSet(ctx, "oldest", 0), p.addSet(ctx, "old", 0), p.addSet(ctx, "new", 2)
		a, b, c := old.addProtectedWorker(ctx, "a"), old.addProtectedWorker(ctx, "b"), oldest.addProtectedWorker(ctx, "c")
		current.addWorker(ctx, "d")
		Expect(states(ctx, a, b, c)).To(HaveEach(protection.Protected))

		consent(ctx, old.class)
		consent(ctx, oldest.class)
		Expect(states(ctx, a, b, c)).To(HaveExactElements(protection.Allowed, protection.Queued, protection.Queued))
		Expect(states(ctx, a, b, c)).To(HaveExactElements(protection.Allowed, protection.Queued, protection.Queued))

		Expect(cluster.Delete(ctx, a.machine)).To(Succeed())
		joining := current.addWorker(ctx, "e")
		joining.setPhase(ctx, machinev1alpha1.MachinePending)
		Expect(states(ctx, b, c)).To(HaveEach(protection.Queued))
		joining.setPhase(ctx, machinev1alpha1.MachineRunning)
		Expect(states(ctx, b, c)).To(HaveExactElements(protection.Allowed, protection.Queued))

		c.setPhase(ctx, machinev1alpha1.MachineUnknown)
		Expect(states(ctx, c)).To(HaveEach(protection.Allowed))
	})

	It("gives up first the nodes without volumes, then those with consent, and leaves a priority that somebody has set", func(ctx SpecContext) {
		current := newPool(ctx, 4).addSet(ctx, "new", 4)
		bare, allowed, held, chosen := current.addWorker(ctx, "a"), current.addProtectedWorker(ctx, "b"), current.addProtectedWorker(ctx, "c"), current.addProtectedWorker(ctx, "d")
		consent(ctx, allowed.node)
		kube.Merge(ctx, cluster, chosen.machine, `{"metadata": {"annotations": {"machinepriority.machine.sapcloud.io": "1"}}}`)
		sync(ctx)
		Expect([]string{bare.priority(ctx), allowed.priority(ctx), held.priority(ctx), chosen.priority(ctx)}).To(HaveExactElements("", "4", "5", "1"))
	})

	It("gives up a healthy node in place of a protected one that is down only if it can afford that", func(ctx SpecContext) {
		p := newPool(ctx, 2)
		old, current := p.addSet(ctx, "old", 1), p.addSet(ctx, "new", 2)
		down := old.addProtectedWorker(ctx, "a")
		down.setPhase(ctx, machinev1alpha1.MachineUnknown)
		old.addWorker(ctx, "b")
		current.addWorker(ctx, "c")
		sync(ctx)
		Expect(down.priority(ctx)).To(Equal("3"))

		current.addWorker(ctx, "d")
		sync(ctx)
		Expect(down.priority(ctx)).To(Equal("5"))
	})
})
