package admission_test

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// limitedProject is a Gardener project whose binding leads to the shared key, with limits of its own.
type limitedProject struct {
	admin                  *user
	projectID, network     string
	secret, binding, shoot fixture.Manifest
}

func newLimitedProject(ctx SpecContext, name string) *limitedProject {
	GinkgoHelper()
	namespace := "garden-" + name
	Expect(garden.EnsureProject(ctx, namespace)).To(Succeed())
	access, err := garden.ProjectAdmin(ctx, namespace)
	Expect(err).NotTo(HaveOccurred())

	p := &limitedProject{admin: newUser(access.Impersonate), projectID: "project-of-" + name, network: "network-of-" + name}
	inProject := "/metadata/namespace = " + namespace
	p.secret = internalSecret("{metalAPIHMac: the-shared-key, allowedProjectIDs: " + p.projectID + ", allowedNetworkIDs: internet " + p.network +
		", minimumNetworkAccessType: restricted}").With(inProject)
	p.binding = bindingOf(p.secret).With(inProject)
	p.shoot = exampleShoot.With(inProject, "/spec/credentialsBindingName = "+nameOf(p.binding), fixture.Infrastructure+"/projectID = "+p.projectID,
		fixture.Firewall+"/networks = [internet, "+p.network+"]", fixture.ControlPlane+"/networkAccessType = restricted")
	owner.eventuallyCreate(ctx, p.secret)
	owner.eventuallyCreate(ctx, p.binding)
	p.admin.eventuallyCreate(ctx, p.shoot)
	return p
}

// Admission cannot tell whose a node network is, or an IP in a common network. The seed refuses the other's: see
// pkg/controller/infrastructure/limits_test.go.
var _ = Describe("Two projects that share one admin key", Ordered, func() {
	const controlPlane = "spec.provider.controlPlaneConfig"
	var red, blue *limitedProject
	BeforeAll(func(ctx SpecContext) { red, blue = newLimitedProject(ctx, "red"), newLimitedProject(ctx, "blue") })
	asEach := func(try func(own, other *limitedProject)) {
		try(red, blue)
		try(blue, red)
	}

	It("cannot use the other's project or networks, nor a weaker isolation", func(ctx SpecContext) {
		asEach(func(own, other *limitedProject) {
			expectRefused := func(fields []string, edits ...string) {
				GinkgoHelper()
				m := renamed(own.shoot).With(edits...)
				reply := own.admin.try(ctx, m)
				Expect(reply.refusedFields()).To(ConsistOf(fields))
				Expect(reply.err.Error()).NotTo(Or(ContainSubstring("the-shared-key"), ContainSubstring(own.projectID)))
				Expect(validateManifests(ctx, profile, own.secret, own.binding, m).Findings).To(HaveLen(len(fields)))
			}
			attach := fixture.Firewall + "/networks/- = " + other.network
			expectRefused(under(infrastructure, "projectID"), fixture.Infrastructure+"/projectID = "+other.projectID)
			// The egress rule and the default are refused for the network that they name, whoever owns the IP.
			expectRefused(append(under(firewall, "networks[2] egressRules[0].ips[0]"), controlPlane+".cloudControllerManager.defaultExternalNetwork"), attach,
				fixture.Firewall+"/egressRules = [{networkID: "+other.network+", ips: [192.0.2.1]}]",
				fixture.ControlPlane+"/cloudControllerManager/defaultExternalNetwork = "+other.network)
			expectRefused(under(controlPlane, "networkAccessType"), fixture.ControlPlane)
			Expect(own.admin.edit(ctx, own.shoot, attach).refusedFields()).To(ConsistOf(firewall + ".networks[2]"))
		})
	})

	It("cannot read, edit or bind either key", func(ctx SpecContext) {
		asEach(func(own, other *limitedProject) {
			for _, secret := range []fixture.Manifest{own.secret, other.secret} {
				Expect(own.admin.get(ctx, secret).err).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
				Expect(own.admin.client.Update(ctx, object(secret.With("/stringData/allowedProjectIDs")))).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
				Expect(own.admin.try(ctx, bindingOf(secret).With("/metadata/namespace = "+own.shoot.At("/metadata/namespace"))).err).To(
					MatchError(ContainSubstring("you are not allowed to read")))
			}
			Expect(own.admin.try(ctx, renamed(own.shoot).With("/spec/credentialsBindingName = "+nameOf(other.binding))).err).To(MatchError(ContainSubstring("not found")))
		})
	})

	It("are held to the new limits when the operator changes a Shoot's binding", func(ctx SpecContext) {
		binding := bindingOf(blue.secret).With("/metadata/namespace = garden-red")
		owner.eventuallyCreate(ctx, binding)
		Eventually(func() error { return owner.edit(ctx, red.shoot, "/spec/credentialsBindingName = "+nameOf(binding)).err }).Should(
			MatchError(And(ContainSubstring(infrastructure+".projectID: Forbidden"), ContainSubstring(firewall+".networks[1]: Forbidden"))))
	})

	It("keep what they have when a limit is tightened", func(ctx SpecContext) {
		awaitBound(ctx, red.secret)
		Expect(owner.edit(ctx, red.secret, "/stringData = {allowedNetworkIDs: '', allowedProjectIds: a}").refusedFields()).To(
			ConsistOf("data[allowedNetworkIDs]", "data[allowedProjectIds]"))
		tightened := owner.edit(ctx, red.secret, "/stringData = {allowedProjectIDs: none, allowedNetworkIDs: internet, minimumNetworkAccessType: forbidden}")
		Expect(tightened.err).To(Succeed())
		Expect(tightened.warnings).To(ConsistOf(HaveSuffix("keep what they have: garden-red/demo")))

		Expect(red.admin.try(ctx, renamed(red.shoot)).refusedFields()).To(HaveLen(3))
		red.admin.edit(ctx, red.shoot, fixture.Pool+"/maximum = 9").accepted()

		By("letting gardenlet record the node network, and the maintenance update the image")
		owner.edit(ctx, red.shoot, "/spec/networking/nodes = 10.0.0.0/22", fixture.Pool+"/machine/image/version = 12.0.20260601").accepted()
		maintained := owner.maintain(ctx, red.shoot)
		Expect(maintained.At("/status/lastMaintenance/state")).To(Equal(`"Succeeded"`))
		Expect(fakegarden.MachineOf(fakegarden.Decode[gardencorev1beta1.Shoot](maintained))).To(HaveSuffix("12.0.20260901"))

		By("letting the Shoot be deleted")
		confirmed := red.admin.edit(ctx, red.shoot, "/metadata/annotations/confirmation.gardener.cloud~1deletion = 'true'").accepted()
		Expect(red.admin.client.Delete(ctx, object(confirmed))).To(Succeed())
	})
})
