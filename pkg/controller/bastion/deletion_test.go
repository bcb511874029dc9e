package bastion_test

import (
	"maps"
	"net/http"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	component "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/seedshoot"
)

var _ = Describe("A Bastion's deletion", func() {
	var (
		b  *testBastion
		ip string
	)
	BeforeEach(func(ctx SpecContext) {
		options.Config.DNS.Enabled = true
		b, ip = newOpenBastion(ctx)
	})

	It("closes the Service first, and waits for the Service, the IPs and the DNS record in that order", func(ctx SpecContext) {
		other, otherIP := newOpenBastion(ctx)
		leaked := b.allocateIP()
		s.Merge(ctx, b.record(), addFinalizer)

		Expect(b.delete(ctx)).To(waitFor("remove the jump host and its Service"))
		Expect(b.ranges(ctx)).To(ConsistOf(closed))
		Expect(ips()).To(HaveKey(ip))

		b.remove(ctx)
		Expect(b.delete(ctx)).To(waitFor("the removal of the DNS record"))
		Expect(ips()).To(And(HaveLen(1), HaveKey(otherIP)))
		Expect(s.Events()).To(ConsistOf(HaveSuffix("IPFreed Freed ephemeral IP "+ip), HaveSuffix("IPFreed Freed ephemeral IP "+leaked)))

		s.Merge(ctx, b.record(), removeFinalizer)
		Expect(b.delete(ctx)).To(Succeed())
		b.expectNothingInSeed(ctx)
		Expect(other.ranges(ctx)).To(ConsistOf(office))
	})

	It("keeps the IP of a Service that outlives its ManagedResource", func(ctx SpecContext) {
		Expect(b.delete(ctx)).To(waitFor("its Service"))
		s.Merge(ctx, b.resource(), removeFinalizer)
		Expect(b.delete(ctx)).To(waitFor("which still has IP " + ip))
		Expect(ips()).To(HaveKey(ip))
	})

	DescribeTable("hands an IP to another Service that names it", func(ctx SpecContext, name func(*corev1.Service)) {
		user := &corev1.Service{ObjectMeta: s.Meta("user"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}}}
		name(user)
		s.Add(ctx, user)
		DeferCleanup(s.Delete, user)
		Expect(b.delete(ctx)).To(waitFor("its Service"))
		b.remove(ctx)

		Expect(b.delete(ctx)).To(Succeed())

		Expect(ips()).To(HaveKeyWithValue(ip, ConsistOf(serviceTag(s.Namespace, "user"))))
		Expect(s.Events()).To(ConsistOf(And(ContainSubstring("IPReleased"), ContainSubstring(ip))))
	},
		Entry("in its spec", func(service *corev1.Service) { service.Spec.LoadBalancerIP = ip }),
		Entry("in an annotation", func(service *corev1.Service) {
			metav1.SetMetaDataAnnotation(&service.ObjectMeta, "lbipam.cilium.io/ips", "192.0.2.1, "+ip)
		}),
	)

	It("keeps an IP that passes to a new Bastion after the search", func(ctx SpecContext) {
		former, passedOn := newOpenBastion(ctx)
		former.remove(ctx)
		Expect(b.delete(ctx)).To(waitFor("its Service"))
		b.remove(ctx)
		nextTag := serviceTag(metav1.NamespaceSystem, "bastion-next-0123abcd")
		retagged := make(chan error, 1)
		sim.Inject(metalsim.Fault{Operation: metalsim.FindIP, Times: 1, Effect: metalsim.Before(func() { retagged <- fixture.Retag(sim, passedOn, nextTag) })})

		Expect(b.delete(ctx)).To(Succeed())

		Expect(retagged).To(Receive(BeNil()))
		Expect(ips()).To(HaveKeyWithValue(passedOn, ConsistOf(nextTag)))
	})

	It("frees the IPs that former Bastions have left, and none that is in use", func(ctx SpecContext) {
		former, formerIP := newOpenBastion(ctx)
		Expect(bastion.NewActuator(s, s.Recorder, options).ForceDelete(ctx, GinkgoLogr, former.Bastion, s.Cluster(ctx))).To(Succeed())
		former.remove(ctx)
		allocate := func(kind string, tags ...string) string {
			return fixture.AllocateIP(sim, fixture.Project, fixture.Internet, kind, tags...)
		}
		formerTag := serviceTag(metav1.NamespaceSystem, former.name())
		foreignTag := metal.Owner{ID: "another-shoot"}.ServiceTag(metav1.NamespaceSystem, former.name())
		open, openIP := newOpenBastion(ctx)
		// metal-ccm tags an IP before it records that IP in the Service.
		unrecorded := open.allocateIP()
		taken := allocate("ephemeral", formerTag)
		user := &corev1.Service{ObjectMeta: s.Meta("user"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, LoadBalancerIP: taken, Ports: []corev1.ServicePort{{Port: 80}}}}
		s.Add(ctx, user)
		DeferCleanup(s.Delete, user)
		kept := []string{
			openIP, unrecorded, taken, allocate("static", formerTag), allocate("ephemeral", formerTag, foreignTag), allocate("ephemeral", foreignTag),
			allocate("ephemeral", serviceTag(metav1.NamespaceSystem, "bastion-of-the-owner")), allocate("ephemeral", serviceTag("default", former.name())),
		}
		Expect(b.delete(ctx)).To(waitFor("its Service"))
		b.remove(ctx)

		Expect(b.delete(ctx)).To(Succeed())

		Expect(ips()).NotTo(HaveKey(formerIP))
		Expect(slices.Collect(maps.Keys(ips()))).To(ConsistOf(kept))
		Expect(ips()).NotTo(ContainElement(ContainElement(formerTag)))
	})

	It("does not succeed while metal-api is down", func(ctx SpecContext) {
		Expect(b.delete(ctx)).To(waitFor("its Service"))
		b.remove(ctx)
		sim.Inject(metalsim.Fault{Effect: metalsim.Error(http.StatusInternalServerError, "the database is down")})
		Expect(b.delete(ctx)).To(MatchError(ContainSubstring("searching for the jump host's IP")))
	})

	It("by force closes the Service, and waits neither for that nor for metal-api", func(ctx SpecContext) {
		sim.ResetCalls()

		Expect(bastion.NewActuator(s, s.Recorder, options).ForceDelete(ctx, GinkgoLogr, b.Bastion, s.Cluster(ctx))).To(Succeed())

		Expect(b.ranges(ctx)).To(ConsistOf(closed))
		Expect(sim.Calls()).To(BeEmpty())
		b.remove(ctx)
		b.expectNothingInSeed(ctx)
	})

	It("does not touch a hibernated shoot, and waits for nothing", func(ctx SpecContext) {
		s.Edit(ctx, seedshoot.WantsHibernation, seedshoot.WasHibernated)

		Expect(b.delete(ctx)).To(Succeed())

		Expect(b.ranges(ctx)).To(ConsistOf(office))
		Expect(ips()).To(HaveKey(ip))
		// Without this, a hibernated shoot's migration would wait for metal-ccm.
		Expect(b.service(ctx).Annotations).To(HaveKey(resourcesv1alpha1.FinalizeDeletionAfter))
		b.remove(ctx)
		b.expectNothingInSeed(ctx)
	})

	It("does not wait for a failed shoot's DNS record, whose deletion is requested again later", func(ctx SpecContext) {
		s.Merge(ctx, b.record(), addFinalizer)
		s.Edit(ctx, seedshoot.Failed)
		Expect(b.delete(ctx)).To(waitFor("its Service"))
		b.remove(ctx)
		Expect(b.delete(ctx)).To(Succeed())

		requested := func(name string) string {
			return kube.Read[extensionsv1alpha1.DNSRecord](ctx, s, s.Namespace, name).Annotations["gardener.cloud/timestamp"]
		}
		before := requested(b.name())
		Expect(component.ResumeRecordDeletions(ctx, s, s.Namespace)).To(Succeed())
		Expect(requested(b.name())).NotTo(Equal(before))
		Expect(requested(seedshoot.Name + "-external")).To(BeEmpty())
	})
})
