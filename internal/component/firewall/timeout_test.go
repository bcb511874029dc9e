package firewall_test

import (
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
)

var _ = Describe("The health timeout", func() {
	var (
		deployment *firewallv2.FirewallDeployment
		sets       []firewallv2.FirewallSet
		cutOff     firewallv2.Firewall
	)
	BeforeEach(func() {
		deployment, sets = renewedTo(firstAccess), make([]firewallv2.FirewallSet, 1)
		cutOff = bootedFirewall(firewallv2.FirewallControllerConnected, firewallv2.FirewallControllerSeedConnected)
	})
	remedy := func(overdue firewallv2.Firewall, others ...firewallv2.Firewall) firewall.Remedy {
		return firewall.RemedyFor(overdue, deployment, sets, append(others, overdue))
	}

	It("runs from the moment that a condition fails", func() {
		overdue, remaining := firewall.HealthDeadline(cutOff, time.Hour)
		Expect(overdue).To(BeFalse())
		Expect(remaining).To(BeNumerically("~", time.Hour, time.Minute))
		overdue, _ = firewall.HealthDeadline(cutOff, time.Nanosecond)
		Expect(overdue).To(BeTrue())
	})

	It("rolls a firewall, also a silent one, but only once", func() {
		Expect(remedy(cutOff)).To(Equal(firewall.Roll))
		Expect(remedy(bootedFirewall(firewallv2.FirewallReady, firewallv2.FirewallControllerConnected))).To(Equal(firewall.Roll))
		sets[0].Annotations = map[string]string{firewallv2.RollSetAnnotation: "true"}
		Expect(remedy(cutOff)).To(Equal(firewall.Keep))
		sets = make([]firewallv2.FirewallSet, 2)
		Expect(remedy(cutOff)).To(Equal(firewall.Keep))
	})

	It("keeps it with the strategy Recreate", func() {
		deployment.Spec.Strategy = firewallv2.StrategyRecreate
		Expect(remedy(cutOff)).To(Equal(firewall.Keep))
		Expect(remedy(bootedFirewall(firewallv2.FirewallReady, firewallv2.FirewallControllerConnected))).To(Equal(firewall.Keep))
	})

	It("frees one whose standby works with the present access", func() {
		standby := bootedFirewall()
		Expect(remedy(cutOff, standby)).To(Equal(firewall.Free))

		ofOtherSet := standby.DeepCopy()
		ofOtherSet.OwnerReferences = []metav1.OwnerReference{{Name: "another-set"}}
		Expect(remedy(cutOff, *ofOtherSet)).To(Equal(firewall.Roll))

		deployment = renewedTo(firewall.SeedAccess{Server: "https://other.example.com", CA: firstAccess.CA, Token: firstAccess.Token})
		Expect(remedy(cutOff, standby)).To(Equal(firewall.Roll))
	})
})
