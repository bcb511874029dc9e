package orphans_test

import (
	"context"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

var _ = Describe("The listing", func() {
	var l *landscape
	BeforeEach(func(ctx SpecContext) { l = newLandscape(ctx) })
	text := func(ctx context.Context) string {
		GinkgoHelper()
		listing, err := l.list(ctx)
		Expect(err).NotTo(HaveOccurred())
		var out strings.Builder
		Expect(listing.WriteText(&out)).To(Succeed())
		return out.String()
	}

	It("has all that a shoot has left, nothing of the garden's shoots, and changes nothing", func(ctx SpecContext) {
		Expect(l.list(ctx)).To(And(HaveField("KnownClusters", 1), HaveField("HasFindings()", true), HaveField("Clusters", ConsistOf(And(
			HaveField("ID", l.gone.Owner.ID), HaveField("Project", fixture.Project), HaveField("Namespace", l.gone.Namespace), HaveField("Refusal", ""),
			HaveField("Resources", ConsistOf(
				resource("worker", "", "free"), resource("worker", "", "free"), resource("firewall", "", "free"), resource("network", l.gone.Network.ID, "free"),
				resource("ip", l.serviceIP, "free"), resource("ip", l.egressIP, "untag"), resource("ip", l.sharedIP, "untag"))))))))
		Expect(l.changes()).To(BeEmpty())
	})

	It("prints names and ages, and no user data", func(ctx SpecContext) {
		worker := l.workers(ctx)[0]
		Expect(l.sim.Backdate(worker.ID, 40*24*time.Hour)).To(Succeed())
		printed := text(ctx)
		GinkgoWriter.Print(printed)
		Expect(printed).To(And(HavePrefix(l.gone.Owner.ID+"  shoot--dev--gone"), MatchRegexp(worker.Name+" +partition-a +40d +free\n"),
			ContainSubstring("Service shop/front"), ContainSubstring("untag: it is static"), Not(ContainSubstring(runningshoot.UserData))))
	})

	It("quotes a tag that would steer the terminal", func(ctx SpecContext) {
		l.setTags(ctx, l.serviceIP, l.gone.Owner.ServiceTag("shop", "\x1b[2J"))
		Expect(text(ctx)).To(And(ContainSubstring("x1b[2J"), Not(ContainSubstring("\x1b"))))
	})

	It("keeps to one project on request, and refuses an unknown one", func(ctx SpecContext) {
		other := runningshoot.NewInMetal(ctx, l.sim, fixture.OtherProject, "other", 0)
		Expect(l.list(ctx)).To(HaveField("Clusters", HaveLen(2)))
		l.options.Project = fixture.OtherProject
		Expect(l.list(ctx)).To(HaveField("Clusters", ConsistOf(And(
			HaveField("ID", other.Owner.ID), HaveField("Notes", ConsistOf("no Shoot of this garden uses its project"))))))
		l.options.Project = "mistyped"
		Expect(l.list(ctx)).Error().To(MatchError(HavePrefix("--project: ")))
	})

	It("sends the credentials to none of several endpoints, until one is chosen", func(ctx SpecContext) {
		second := fixture.StartOtherMetal()
		profile := l.gone.Profile.With("/metadata/name = second", fixture.Installation+"/endpoint = "+second.URL())
		Expect(l.garden.Create(ctx, decode[gardencorev1beta1.CloudProfile](profile))).To(Succeed())
		Expect(l.list(ctx)).Error().To(MatchError(And(ContainSubstring(second.URL()), ContainSubstring("--endpoint"))))
		Expect(l.sim.Calls()).To(BeEmpty())

		l.options.Endpoint = l.sim.URL()
		Expect(l.list(ctx)).To(HaveField("Clusters", HaveLen(1)))
		Expect(second.Calls()).To(BeEmpty())
	})

	It("refuses a garden without a profile for metal-stack", func(ctx SpecContext) {
		l.options.Garden, l.options.Endpoint = inmemory.Garden(), l.sim.URL()
		Expect(l.list(ctx)).Error().To(MatchError(ContainSubstring("is it the right garden?")))
	})
})
