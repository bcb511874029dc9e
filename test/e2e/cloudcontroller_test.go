package e2e_test

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"

	"github.com/metal-stack/metal-lib/pkg/tag"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metallbv1beta1 "go.universe.tf/metallb/api/v1beta1"
	metallbv1beta2 "go.universe.tf/metallb/api/v1beta2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	cloudproviderapi "k8s.io/cloud-provider/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

// joinByHand makes a Node of a server that no driver has allocated, and returns when metal-ccm has tagged that.
func (s *testShoot) joinByHand(ctx context.Context, name string) (id string) {
	GinkgoHelper()
	server := s.allocateWorker(name)
	Expect(s.Client.Create(ctx, hardware.NodeFor(server))).To(Succeed())
	Eventually(ctx, s.machines).WithArguments("machine").Should(ContainElement(And(HaveField("ID", server.ID), HaveField("Tags", ContainElement(s.clusterTag())))))
	return *server.ID
}

// cloudControllerSpecs show that metal-ccm can work with what we render. They need an awake shoot with MetalLB and
// one node, and leave it as it was.
func cloudControllerSpecs(shoot func() *testShoot) {
	var (
		s       *testShoot
		metalLB client.Client
	)
	BeforeAll(func() {
		s = shoot()
		scheme := runtime.NewScheme()
		Expect(metallbv1beta1.AddToScheme(scheme)).To(Succeed())
		Expect(metallbv1beta2.AddToScheme(scheme)).To(Succeed())
		inShoot, err := client.New(s.Config, client.Options{Scheme: scheme})
		Expect(err).NotTo(HaveOccurred())
		metalLB = client.NewNamespacedClient(inShoot, "metallb-system")
	})

	It("initializes the Node, labels it with its server's tags, and makes it a BGP peer", func(ctx SpecContext) {
		server := s.machines("machine")[0]
		address, tags := server.Allocation.Networks[0].Ips[0], tag.NewTagMap(server.Tags)
		Eventually(ctx, read[corev1.Node]).WithArguments(s.Client, client.ObjectKey{Name: *server.Allocation.Hostname}).Should(And(
			HaveField("Spec.ProviderID", "metal://"+partition+"/"+*server.ID),
			HaveField("Spec.Taints", Not(ContainElement(HaveField("Key", cloudproviderapi.TaintExternalCloudProvider)))),
			HaveField("Status.Addresses", ContainElement(corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address})),
			HaveField("Labels", HaveKeyWithValue(tag.MachineRack, tags[tag.MachineRack])),
		))
		Eventually(ctx, func(ctx context.Context) []metallbv1beta2.BGPPeer {
			return list(ctx, metalLB, &metallbv1beta2.BGPPeerList{}).Items
		}).Should(ConsistOf(And(HaveField("Name", "peer-"+tags[tag.MachineNetworkPrimaryASN]), HaveField("Spec.Address", address))))
	})

	It("gives a Service an ephemeral IP, trades that for the static one that it names, and gives that back", func(ctx SpecContext) {
		service := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
			Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}},
		}
		expectServed := func(pool string) (address string) {
			GinkgoHelper()
			Eventually(ctx, func(g Gomega) {
				g.Expect(s.Client.Get(ctx, client.ObjectKeyFromObject(service), service)).To(Succeed())
				g.Expect(service.Status.LoadBalancer.Ingress).To(ConsistOf(HaveField("IP", service.Spec.LoadBalancerIP)))
			}).Should(Succeed())
			address = service.Spec.LoadBalancerIP
			Expect(s.ips()).To(HaveKeyWithValue(address, ConsistOf(s.serviceTag())))
			Expect(list(ctx, metalLB, &metallbv1beta1.IPAddressPoolList{}).Items).To(ConsistOf(And(HaveField("Name", pool), HaveField("Spec.Addresses", ConsistOf(address+"/32")))))
			Expect(list(ctx, metalLB, &metallbv1beta1.BGPAdvertisementList{}).Items).To(ConsistOf(HaveField("Spec.IPAddressPools", ConsistOf(pool))))
			return address
		}

		Expect(s.Client.Create(ctx, service)).To(Succeed())
		ephemeral, static := expectServed("internet-ephemeral"), s.allocateIP("static")

		Expect(s.Client.Patch(ctx, service, kube.MergePatch(`{"spec": {"loadBalancerIP": "`+static+`"}}`))).To(Succeed())
		Expect(expectServed("internet-static")).To(Equal(static))
		Expect(s.ips()).NotTo(HaveKey(ephemeral))

		Expect(s.Client.Delete(ctx, service)).To(Succeed())
		Eventually(ctx, s.Client.Get).WithArguments(client.ObjectKeyFromObject(service), service).Should(beGone())
		Expect(s.ips()).To(HaveKeyWithValue(static, BeEmpty()))
		freeIP(static)
	})

	It("fails its probe while metal-api is unhealthy", func(ctx SpecContext) {
		pod := &list(ctx, s.sandbox.Seed, &corev1.PodList{}, client.InNamespace(s.Namespace), client.MatchingLabels{"role": "cloud-controller-manager"}).Items[0]
		address, err := s.sandbox.PodAddress(client.ObjectKeyFromObject(pod), "metrics")
		Expect(err).NotTo(HaveOccurred())
		//nolint:gosec // A kubelet verifies no certificate either.
		kubelet := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
		probe := func() string {
			GinkgoHelper()
			response, err := kubelet.Get("https://" + address + pod.Spec.Containers[0].LivenessProbe.HTTPGet.Path)
			Expect(err).NotTo(HaveOccurred())
			defer func() { Expect(response.Body.Close()).To(Succeed()) }()
			body, err := io.ReadAll(response.Body)
			Expect(err).NotTo(HaveOccurred())
			return string(body)
		}

		Expect(probe()).To(Equal("ok"))
		DeferCleanup(s.sandbox.Metal.SetHealth, metalsim.Healthy)
		s.sandbox.Metal.SetHealth(metalsim.Degraded)
		Expect(probe()).To(ContainSubstring("[-]metal-api-health failed"))
	})
}
