package infrastructure_test

import (
	"context"
	"errors"
	"maps"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/metal-stack/metal-go/api/client/ip"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

const forceDeletion = "/metadata/annotations/confirmation.gardener.cloud~1force-deletion = 'true'"

// allowForceDeletion matches an error with the message, and with the code after which Gardener accepts a force deletion.
func allowForceDeletion(message string) OmegaMatcher {
	return And(MatchError(ContainSubstring(message)), WithTransform(v1beta1helper.ExtractErrorCodes, ContainElement(gardencorev1beta1.ErrorCleanupClusterResources)))
}

var _ = Describe("The deletion of an Infrastructure", func() {
	var nodeNetwork string
	BeforeEach(func(ctx SpecContext) {
		Expect(s.reconcile(ctx)).To(Succeed())
		nodeNetwork = *networks()[0].ID
		sim.ResetCalls()
		s.events()
	})

	It("frees the network although the reply to that is lost", func(ctx SpecContext) {
		injectOnce(metalsim.FreeNetwork, metalsim.LoseReply())
		Expect(s.delete(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorRetryableInfraDependencies))
		Expect(s.delete(ctx)).To(Succeed())
		Expect(networks()).To(BeEmpty())
	})

	It("frees a second network from a late allocation, but not a neighbour's", func(ctx SpecContext) {
		addNetwork(s.id)
		neighbours := addNetwork("neighbour")
		Expect(s.delete(ctx)).To(Succeed())
		Expect(networks()).To(ConsistOf(HaveField("ID", &neighbours)))
	})

	It("does not trust a single empty search", func(ctx SpecContext) {
		injectOnce(metalsim.FindNetworks, metalsim.EmptyList())
		Expect(s.delete(ctx)).To(fixture.FailWith(gardencorev1beta1.ErrorRetryableInfraDependencies, "1 network(s)"))
	})

	DescribeTable("waits for an IP in the network that is not the shoot's:", func(ctx SpecContext, ipType string, code gardencorev1beta1.ErrorCode) {
		address := fixture.AllocateIP(sim, project, nodeNetwork, ipType)
		Expect(s.delete(ctx)).To(fixture.FailWith(code, address))
		Expect(changes()).To(BeEmpty())

		Expect(sim.Client().IP().FreeIP(ip.NewFreeIPParams().WithID(address), nil)).Error().NotTo(HaveOccurred())
		Expect(s.delete(ctx)).To(Succeed())
		Expect(networks()).To(BeEmpty())
	},
		Entry("an ephemeral one", "ephemeral", gardencorev1beta1.ErrorRetryableInfraDependencies),
		Entry("a static one", "static", gardencorev1beta1.ErrorInfraDependencies),
	)

	It("does not succeed behind a wrong base path", func(ctx SpecContext) {
		s.cloudProfile = s.cloudProfile.With(fixture.Installation + "/endpoint = " + strings.TrimSuffix(sim.URL(), "/metal"))
		Expect(s.delete(ctx)).To(fixture.BeAConfigurationProblem("wrong base path"))
		Expect(s.infrastructure(ctx).Finalizers).NotTo(BeEmpty())
		Expect(networks()).To(HaveLen(1))
	})

	It("waits at another installation", func(ctx SpecContext) {
		end := sim.Inject(metalsim.Fault{Effect: metalsim.AnswerAs(fixture.StartOtherMetal())})
		Expect(s.delete(ctx)).To(allowForceDeletion("may be another installation"))
		end()
		Expect(s.delete(ctx)).To(Succeed())
		Expect(networks()).To(BeEmpty())
	})

	It("frees the IPs that are ephemeral and that nobody else uses", func(ctx SpecContext) {
		one := allocateIP("ephemeral", s.serviceTag("one"))
		twice := allocateIP("ephemeral", s.serviceTag("tcp"), s.serviceTag("udp"))
		noted := allocateIP("ephemeral", s.clusterTag(), "note=x")
		remaining := map[string][]string{
			allocateIP("ephemeral", s.serviceTag("shared"), neighbourService):             {neighbourService},
			allocateIP("ephemeral", s.serviceTag("bound"), "machine.metal-stack.io/id=m"): {"machine.metal-stack.io/id=m"},
			allocateIP("static", s.serviceTag("static")):                                  {},
		}
		untouched := map[string][]string{
			allocateIP("ephemeral", neighbourService): {neighbourService},
			allocateIP("ephemeral"):                   {},
			allocateIP("static", neighbourEgress):     {neighbourEgress},
		}

		Expect(s.delete(ctx)).To(Succeed())
		Expect(sim.Count(metalsim.UpdateIP)).To(Equal(len(remaining)), "no other IP may be rewritten")
		maps.Copy(remaining, untouched)
		Expect(tagsByIP()).To(Equal(remaining))
		Expect(s.events()).To(ConsistOf(event("NodeNetworkFreed"),
			event("IPFreed", one), event("IPFreed", twice), event("IPFreed", noted), event("IPReleased"), event("IPReleased"), event("IPReleased")))
	})

	It("goes by an IP's current tags, and not by those in the listing", func(ctx SpecContext) {
		joined, passedOn := allocateIP("ephemeral", s.serviceTag("a")), allocateIP("ephemeral", s.serviceTag("b"))
		changed := make(chan error, 1)
		injectOnce(metalsim.FindIP, metalsim.Before(func() {
			changed <- errors.Join(retag(joined, s.serviceTag("a"), neighbourService), retag(passedOn, "owner=someone-else"))
		}))

		Expect(s.delete(ctx)).To(Succeed())
		Expect(changed).To(Receive(BeNil()))
		Expect(tagsByIP()).To(Equal(map[string][]string{joined: {neighbourService}, passedOn: {"owner=someone-else"}}))
	})

	It("frees a worker and a firewall that came late, also in a network that it does not free", func(ctx SpecContext) {
		brought := addNetwork("")
		worker, firewall := addWorker(brought, s.clusterTag(), s.driverTag()), addFirewall(brought, s.clusterTag())
		neighbour := addWorker(brought, neighbourTag, s.driverTag())

		Expect(s.delete(ctx)).To(Succeed())
		Expect(serverIDs()).To(ConsistOf(neighbour))
		Expect(s.events()).To(ContainElements(event("MachineFreed", worker), event("FirewallDeleted", firewall)))
	})

	It("waits for a server that has the shoot's tag but was not allocated for it, and releases nothing meanwhile", func(ctx SpecContext) {
		byHand := addWorker(nodeNetwork, s.clusterTag())
		allocateIP("ephemeral", s.serviceTag("web"))
		Expect(s.delete(ctx)).To(allowForceDeletion("1 server(s) still have the tag " + s.clusterTag() + ": " + byHand))
		Expect(changes()).To(BeEmpty())
	})

	It("frees no server unless the Shoot is being deleted", func(ctx SpecContext) {
		addWorker(nodeNetwork, s.clusterTag(), s.driverTag())
		addFirewall(nodeNetwork, s.clusterTag())
		Expect(s.deleteInfrastructure(ctx)).To(MatchError(ContainSubstring("2 server(s) still have the tag")))
		Expect(changes()).To(BeEmpty())
	})

	It("does not call metal-api when it is forced, and names what may remain", func(ctx SpecContext) {
		s.edit(forceDeletion)
		Expect(s.delete(ctx)).To(Succeed())
		Expect(sim.Calls()).To(BeEmpty())
		Expect(s.events()).To(ConsistOf(event("Warning ResourcesMayRemain", "project "+project, s.clusterTag(), s.egressTag(),
			"gardener-extension orphans --kubeconfig GARDEN --free "+strings.TrimPrefix(s.clusterTag(), clusterIDKey+"="))))
	})

	DescribeTable("removes firewall-controller-manager's webhooks", func(ctx SpecContext, operation func(context.Context) error, left int) {
		meta := metav1.ObjectMeta{Name: "firewall-controller-manager-" + s.namespace}
		webhooks := []client.Object{
			&admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: meta},
			&admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta},
		}
		for _, webhook := range webhooks {
			Expect(seed.Create(ctx, webhook)).To(Succeed())
		}
		Expect(operation(ctx)).To(Succeed())
		for _, webhook := range webhooks {
			Expect(seed.Get(ctx, client.ObjectKeyFromObject(webhook), webhook)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		}
		Expect(networks()).To(HaveLen(left))
	},
		Entry("together with the network", func(ctx context.Context) error { return s.delete(ctx) }, 0),
		Entry("but not the network when it is forced", func(ctx context.Context) error { s.edit(forceDeletion); return s.delete(ctx) }, 1),
		Entry("but not the network in a migration", func(ctx context.Context) error { return s.run(ctx, "migrate") }, 1),
	)
})
