package e2e_test

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	// serviceIPs is where the simulator's external networks lie.
	serviceIPs = "198.19.0.0/16"
	closed     = "closed"
)

// opening says what firewall-controller v2.5.0 lets through for a Service. It leaves out of its rule each IP outside the
// allowed networks, if there are any, and an empty side of the rule matches everything.
func opening(service *corev1.Service, allowed ...string) string {
	sources, destinations := service.Spec.LoadBalancerSourceRanges, []string{service.Spec.LoadBalancerIP}
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		destinations = append(destinations, ingress.IP)
	}
	destinations = slices.DeleteFunc(slices.Compact(destinations), func(text string) bool {
		ip, err := netip.ParseAddr(text)
		return err != nil || len(allowed) > 0 && !slices.ContainsFunc(allowed, func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(ip) })
	})
	// Linux forwards no packet from 0.0.0.0.
	if len(sources)+len(destinations) == 0 || slices.Equal(sources, []string{"0.0.0.0/32"}) {
		return closed
	}
	side := func(addresses []string) string {
		if len(addresses) == 0 {
			return "anywhere"
		}
		return strings.Join(addresses, ",")
	}
	return side(sources) + " to " + side(destinations)
}

func (b *testBastion) opening(ctx context.Context) (string, error) {
	service := &corev1.Service{}
	err := b.s.Client.Get(ctx, b.inShoot(), service)
	return opening(service), err
}

// watchOpenings returns a function that waits for the end of a Bastion's Service, and gives each opening that it has had.
func (s *testShoot) watchOpenings(ctx context.Context) func(b *testBastion, allowed ...string) []string {
	GinkgoHelper()
	watching, err := client.NewWithWatch(s.Config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	watcher, err := watching.Watch(ctx, &corev1.ServiceList{}, client.InNamespace(metav1.NamespaceSystem))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(watcher.Stop)
	return func(b *testBastion, allowed ...string) (openings []string) {
		GinkgoHelper()
		for {
			var change watch.Event
			Eventually(ctx, watcher.ResultChan()).Should(Receive(&change))
			if service, ok := change.Object.(*corev1.Service); ok && service.Name == b.objectName() {
				if openings = append(openings, opening(service, allowed...)); change.Type == watch.Deleted {
					return slices.Compact(openings)
				}
			}
		}
	}
}

// allowIngress sets the allowed ingress networks of each partition that has an isolation.
func allowIngress(profile *gardencorev1beta1.CloudProfile, networks ...string) {
	GinkgoHelper()
	var config metalv1alpha1.CloudProfileConfig
	Expect(json.Unmarshal(profile.Spec.ProviderConfig.Raw, &config)).To(Succeed())
	for _, installation := range config.MetalControlPlanes {
		for _, partition := range installation.Partitions {
			if partition.NetworkIsolation != nil {
				partition.NetworkIsolation.AllowedNetworks.Ingress = networks
			}
		}
	}
	profile.Spec.ProviderConfig = fixture.Raw(config)
}

// announceIngress changes the Cluster alone, as gardenlet does before the rest of a reconcile.
func (s *testShoot) announceIngress(ctx context.Context, networks ...string) {
	GinkgoHelper()
	cluster, profile := read[extensionsv1alpha1.Cluster](ctx, s.sandbox.Seed, client.ObjectKey{Name: s.Namespace}), &gardencorev1beta1.CloudProfile{}
	Expect(json.Unmarshal(cluster.Spec.CloudProfile.Raw, profile)).To(Succeed())
	allowIngress(profile, networks...)
	cluster.Spec.CloudProfile = *fixture.Raw(profile)
	Expect(s.sandbox.Seed.Update(ctx, cluster)).To(Succeed())
}

// bastionFirewallSpecs need an awake baseline shoot, and leave it as it was.
func bastionFirewallSpecs(shoot func() *testShoot) {
	It("open their own IP to their ranges, and nothing else at any moment", func(ctx SpecContext) {
		s := shoot()
		openings := s.watchOpenings(ctx)
		b := s.newBastion(ctx, office).expectReady(ctx)
		ip := b.Status.Ingress.IP
		b.expectDeleted(ctx)

		Expect(openings(b)).To(HaveExactElements(closed, office+" to "+ip, closed))
		Expect(s.ips()).NotTo(HaveKey(ip))
	})

	It("keep their IP and stay open if their ManagedResource has the ranges, as the released version wrote it", func(ctx SpecContext) {
		s := shoot()
		openings := s.watchOpenings(ctx)
		b := s.newBastion(ctx, office).expectReady(ctx)
		ip, objects := b.Status.Ingress.IP, s.deployed(ctx, b.objectName())
		service := fixture.Named[*corev1.Service](objects, b.objectName())
		service.Spec.LoadBalancerSourceRanges, service.Annotations = []string{office}, map[string]string{resourcesv1alpha1.FinalizeDeletionAfter: "2m"}
		data, err := managed.Data(s.sandbox.Seed.Scheme(), objects)
		Expect(err).NotTo(HaveOccurred())
		Expect(managedresources.CreateForShoot(ctx, s.sandbox.Seed, s.Namespace, b.objectName(), metalv1alpha1.ExtensionName, false, data)).To(Succeed())
		Eventually(ctx, func() error {
			return health.CheckManagedResourceApplied(inSeed[resourcesv1alpha1.ManagedResource](ctx, s, b.objectName()))
		}).Should(Succeed())

		b.edit(ctx, fixture.BastionSpec(b.key.Authorized(), "192.0.2.7/32"))
		Eventually(ctx, b.opening).Should(Equal("192.0.2.7/32 to " + ip))
		b.expectReady(ctx).expectDeleted(ctx)

		Expect(openings(b)).To(HaveExactElements(closed, office+" to "+ip, "192.0.2.7/32 to "+ip, closed))
		Expect(s.ips()).NotTo(HaveKey(ip))
	})
}

// expectClosedOutsideAllowedNetworks needs a forbidden shoot that allows the office and serviceIPs, and its open Bastion.
func (s *testShoot) expectClosedOutsideAllowedNetworks(ctx context.Context, open *testBastion) {
	GinkgoHelper()
	openings, before := s.watchOpenings(ctx), s.ips()
	s.announceIngress(ctx, office)
	Eventually(ctx, open.opening).Should(Equal(closed))

	late := s.newBastion(ctx, office)
	Eventually(ctx, late.lastError).Should(report(gardencorev1beta1.ErrorConfigurationProblem, "the jump host's IP 198.19."))
	late.expectDeleted(ctx)
	Expect(openings(late, office)).To(HaveExactElements(closed))
	Expect(s.ips()).To(Equal(before))

	s.announceIngress(ctx, office, serviceIPs)
	Eventually(ctx, open.opening).Should(Equal(office + " to " + open.Status.Ingress.IP))
	open.expectReady(ctx)
}
