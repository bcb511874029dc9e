package powercycle_test

import (
	"context"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

var _ = Describe("While a node stays unready", func() {
	withoutSetting := withConfig("{}")
	firewallDown := func(ctx context.Context) { setFirewall(ctx, firewallv2.ConditionFalse) }

	BeforeEach(func(ctx SpecContext) {
		startShoot(ctx, "a", "b", "c")
		goDown(ctx, "a")
	})

	DescribeTable("five minutes take few reads from the seed", func(ctx SpecContext, arrange func(context.Context), wanted map[string]int) {
		arrange(ctx)
		reads := map[string]int{}
		cycler.Seed.Live = interceptor.NewClient(seed.(client.WithWatch), interceptor.Funcs{
			Get: func(ctx context.Context, next client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
				reads[fmt.Sprintf("%T", object)]++
				return next.Get(ctx, key, object, options...)
			},
			List: func(ctx context.Context, next client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
				reads[fmt.Sprintf("%T", list)]++
				return next.List(ctx, list, options...)
			},
		})
		now = now.Add(time.Hour)
		for range 30 {
			syncAfter(ctx, 10*time.Second)
		}
		Expect(reads).To(Equal(wanted))
	},
		Entry("if no pool has powerCycleAfter", withoutSetting, map[string]int{"*v1alpha1.Cluster": 5}),
		Entry("if its cycle has to wait", firewallDown, map[string]int{"*v1alpha1.Cluster": 5, "*v2.FirewallList": 5}),
	)

	It("a new powerCycleAfter counts within a minute", func(ctx SpecContext) {
		withoutSetting(ctx)
		syncAfter(ctx, time.Hour)
		setShoot(ctx, func(*gardencorev1beta1.Shoot) {})
		syncAfter(ctx, time.Minute)
		Expect(cycled()).To(Equal([]string{"a"}))
	})

	It("a request counts at once", func(ctx SpecContext) {
		withoutSetting(ctx)
		syncAfter(ctx, time.Hour)
		ask(ctx, "a")
		syncAfter(ctx, 0)
		Expect(cycled()).To(Equal([]string{"a"}))
	})

	DescribeTable("no cycle is based on an earlier read", func(ctx SpecContext, change func(context.Context)) {
		syncAfter(ctx, after-time.Second)
		change(ctx)
		syncAfter(ctx, time.Second)
		Expect(sim.Calls()).To(BeEmpty())
	},
		Entry("of powerCycleAfter", withoutSetting),
		Entry("of the firewall", firewallDown),
	)
})
