package firewall_test

import (
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A request for the newest image", func() {
	var s *shoot.Shoot
	requested := time.Date(2026, time.October, 1, 12, 0, 0, 500, time.UTC)
	images := map[string]metal.ImageDetails{
		"wall-3.0.9": {ForFirewalls: true}, "wall-3.0.10": {ForFirewalls: true}, "wall-3.0.11": {ForMachines: true},
		"wall-3.1.12": {ForFirewalls: true}, "other-3.0.13": {ForFirewalls: true},
	}
	render := func(live *firewallv2.FirewallDeployment) *firewallv2.FirewallDeployment {
		GinkgoHelper()
		deployment, err := firewall.Deployment(firewall.Values{Shoot: s}, live)
		Expect(err).NotTo(HaveOccurred())
		return deployment
	}
	serve := func(live *firewallv2.FirewallDeployment, runningImages ...string) *firewallv2.FirewallDeployment {
		GinkgoHelper()
		s.FirewallUpdateTime = requested
		Expect(firewall.AwaitsUpdate(s, live)).To(BeTrue())
		update, wanted := firewall.Update{Images: images}, render(live)
		for _, image := range runningImages {
			update.Running = append(update.Running, metal.Machine{Image: image})
		}
		update.Apply(s, wanted, live)
		return wanted
	}
	BeforeEach(func() {
		s = fixture.Shoot("baseline")
		s.Firewall.Image = "wall-3.0.9"
	})

	DescribeTable("is served once, and no reconcile undoes that:", func(image, expected string, running ...string) {
		s.Firewall.Image = image
		served := serve(render(nil), running...)
		Expect(served.Spec.Template.Spec.Image).To(Equal(expected))
		Expect(firewall.AwaitsUpdate(s, served)).To(BeFalse())
		Expect(render(served)).To(Equal(served))
	},
		Entry("an older patch is updated", "wall-3.0.9", "wall-3.0.10", "wall-3.0.9"),
		Entry("the newest stays", "wall-3.0.10", "wall-3.0.10", "wall-3.0.10"),
		Entry("so does another spelling of it", "wall-3.00.10", "wall-3.00.10", "wall-3.0.10"),
		Entry("a later one that metal-api has lost stays", "wall-3.0.20", "wall-3.0.20", "wall-3.0.20"),
		Entry("an ID without a version stays", "custom", "custom", "custom"),
		Entry("without a patch level, an older firewall is updated", "wall-3.0", "wall-3.0.10", "wall-3.0.9"),
		Entry("without a patch level, a current firewall stays", "wall-3.0", "wall-3.0", "wall-3.0.10"),
		Entry("without a patch level, a roll is not started over", "wall-3.0", "wall-3.0", "wall-3.0.9", "wall-3.0.10"),
		Entry("without a patch level, the first allocation is not started over", "wall-3.0", "wall-3.0"),
	)

	It("leaves a preview alone, unless the profile offers it or the firewall runs one already", func() {
		previews := map[string]metal.ImageDetails{"wall-3.0.9": {ForFirewalls: true}, "wall-3.0.10": {ForFirewalls: true, Classification: "preview"}}
		updated := func() string {
			wanted := render(nil)
			firewall.Update{Images: previews, Running: []metal.Machine{{Image: "wall-3.0.9"}}}.Apply(s, wanted, render(nil))
			return wanted.Spec.Template.Spec.Image
		}
		Expect(updated()).To(Equal("wall-3.0.9"))
		s.Installation.FirewallImages = []string{"wall-3.0.10"}
		Expect(updated()).To(Equal("wall-3.0.10"))
		s.Installation.FirewallImages, previews["wall-3.0.9"] = nil, previews["wall-3.0.10"]
		Expect(updated()).To(Equal("wall-3.0.10"))
		s.Firewall.Image = "wall-3.0"
		Expect(updated()).To(Equal("wall-3.0.10"))
	})

	It("counts again only with a later time", func() {
		served := serve(render(nil))
		for _, earlier := range []time.Time{{}, requested.Add(-time.Hour)} {
			s.FirewallUpdateTime = earlier
			served = render(served)
			Expect(firewall.AwaitsUpdate(s, served)).To(BeFalse())
		}
		s.FirewallUpdateTime = requested
		Expect(firewall.AwaitsUpdate(s, served)).To(BeFalse())
		s.FirewallUpdateTime = requested.Add(time.Second)
		Expect(firewall.AwaitsUpdate(s, served)).To(BeTrue())
	})

	It("does not roll a new shoot's first firewall", func() {
		s.FirewallUpdateTime = requested
		Expect(firewall.AwaitsUpdate(s, render(nil))).To(BeFalse())
	})

	Describe("after a migration", func() {
		running := []metal.Machine{{Name: "a", Image: "wall-3.0.9"}}
		restored := func(old *firewallv2.FirewallDeployment) *firewallv2.FirewallDeployment {
			state := throughStorage(firewall.State{}.With([]firewallv2.Firewall{{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: old.Spec.Template.Spec}}, old))
			return render(firewall.Predecessor(s, state, running))
		}

		It("is not served again, and its image stays", func() {
			deployment := restored(serve(render(nil)))
			Expect(firewall.AwaitsUpdate(s, deployment)).To(BeFalse())
			Expect(deployment.Spec.Template.Spec.Image).To(Equal("wall-3.0.10"))
		})

		It("still waits if the old seed has not served it", func() {
			never := render(nil)
			earlier := serve(never)
			s.FirewallUpdateTime = requested.Add(time.Hour)
			Expect(firewall.AwaitsUpdate(s, restored(never))).To(BeTrue())
			Expect(firewall.AwaitsUpdate(s, restored(earlier))).To(BeTrue())
		})

		It("counts as served if no state can tell, and keeps the image that runs", func() {
			s.FirewallUpdateTime = requested
			deployment := render(firewall.Predecessor(s, nil, []metal.Machine{{Name: "a", Image: "wall-3.0.10"}}))
			Expect(firewall.AwaitsUpdate(s, deployment)).To(BeFalse())
			Expect(deployment.Spec.Template.Spec.Image).To(Equal("wall-3.0.10"))
		})
	})
})
