package e2e_test

import (
	"context"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	office = "192.0.2.0/24"
	closed = "closed"
)

// opening says what firewall-controller v2.5.0 lets through for a Service of a baseline shoot. An empty side of its rule
// matches everything.
func opening(service *corev1.Service) string {
	sources, destinations := service.Spec.LoadBalancerSourceRanges, []string{service.Spec.LoadBalancerIP}
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		destinations = append(destinations, ingress.IP)
	}
	destinations = slices.DeleteFunc(slices.Compact(destinations), func(ip string) bool { return ip == "" })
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
func (s *testShoot) watchOpenings(ctx context.Context) func(b *testBastion) []string {
	GinkgoHelper()
	watching, err := client.NewWithWatch(s.Config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	watcher, err := watching.Watch(ctx, &corev1.ServiceList{}, client.InNamespace(metav1.NamespaceSystem))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(watcher.Stop)
	return func(b *testBastion) (openings []string) {
		GinkgoHelper()
		for {
			var change watch.Event
			Eventually(ctx, watcher.ResultChan()).Should(Receive(&change))
			if service, ok := change.Object.(*corev1.Service); ok && service.Name == b.objectName() {
				if openings = append(openings, opening(service)); change.Type == watch.Deleted {
					return slices.Compact(openings)
				}
			}
		}
	}
}

// bastionSpecs need an awake baseline shoot, and leave it as it was.
func bastionSpecs(shoot func() *testShoot) {
	It("lead to a node, open only their own IP to their ranges at any moment, and leave nothing", func(ctx SpecContext) {
		s := shoot()
		fixture.ServeNode(s.NodeSSH.Address())
		openings := s.watchOpenings(ctx)
		b := s.newBastion(ctx, office).expectReady(ctx)
		ip := b.Status.Ingress.IP
		Expect(b.Status.Ingress.Hostname).To(Equal(b.objectName() + "." + *s.Object().Spec.DNS.Domain))
		Expect(s.ips()).To(HaveKeyWithValue(ip, ConsistOf(b.serviceTag())))
		Expect(b.sshToNode(ctx)).To(HaveSuffix(fixture.NodeGreeting))

		b.expectDeleted(ctx)

		Expect(openings(b)).To(HaveExactElements(closed, office+" to "+ip, closed))
		Expect(s.ips()).NotTo(HaveKey(ip))
		b.expectNothingInSeed(ctx)
		Expect(s.Client.Get(ctx, b.inShoot(), &corev1.Secret{})).To(beGone())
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
		// The resource manager may write the status between the read and the update.
		Expect(retry.RetryOnConflict(retry.DefaultRetry, func() error {
			return managedresources.CreateForShoot(ctx, s.sandbox.Seed, s.Namespace, b.objectName(), metalv1alpha1.ExtensionName, false, data)
		})).To(Succeed())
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
