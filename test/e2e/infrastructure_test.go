package e2e_test

import (
	"context"
	"net/http"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/metal-stack/metal-go/api/client/ip"
	"github.com/metal-stack/metal-go/api/client/network"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// newInfrastructureShoot is newShoot for specs that need only the Infrastructure. That is deleted at the end, so that
// a failing one does not go on calling the shared simulator.
func newInfrastructureShoot(ctx context.Context, m *sandbox.Manifests) *testShoot {
	GinkgoHelper()
	s := newShoot(ctx, landscape, m)
	sound := s.Manifests()
	DeferCleanup(func(ctx SpecContext) {
		s.UpdateManifests(func(m *sandbox.Manifests) { m.Secret, m.CloudProfile = sound.Secret, sound.CloudProfile })
		Eventually(ctx, s.DeleteInfrastructure).Should(Succeed())
	})
	landscape.Metal.ResetCalls()
	return s
}

func (s *testShoot) infrastructure(ctx context.Context) *extensionsv1alpha1.Infrastructure {
	GinkgoHelper()
	return inSeed[extensionsv1alpha1.Infrastructure](ctx, s, s.Name)
}

// forgetNodeCIDR stands for a gardenlet that has not yet copied the node CIDR into the Shoot.
func (s *testShoot) forgetNodeCIDR() {
	s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.Networking.Nodes = nil })
}

func (s *testShoot) setEndpoint(endpoint string) {
	s.UpdateManifests(func(m *sandbox.Manifests) {
		Expect(m.EditCloudProfileConfig(func(config *metalv1alpha1.CloudProfileConfig) {
			for name, installation := range config.MetalControlPlanes {
				installation.Endpoint = endpoint
				config.MetalControlPlanes[name] = installation
			}
		})).To(Succeed())
	})
}

func freeIP(address string) {
	GinkgoHelper()
	Expect(landscape.Metal.Client().IP().FreeIP(ip.NewFreeIPParams().WithID(address), nil)).Error().NotTo(HaveOccurred())
}

var _ = Describe("The node network", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newInfrastructureShoot(ctx, example()) })

	It("is allocated once, reported, and freed", func(ctx SpecContext) {
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.networks()).To(ConsistOf(And(
			HaveField("Name", s.Name),
			HaveField("Description", s.id()),
			HaveField("Partitionid", partition),
			HaveField("Labels", Equal(map[string]string{clusterIDKey: s.id()})),
		)))
		id, cidr, status := *s.networks()[0].ID, s.networks()[0].Prefixes[0], s.infrastructure(ctx).Status
		Expect(status.NodesCIDR).To(HaveValue(Equal(cidr)))
		Expect(status.Networking).To(Equal(&extensionsv1alpha1.InfrastructureStatusNetworking{
			Nodes: []string{cidr}, Pods: []string{"10.240.0.0/13"}, Services: []string{"10.248.0.0/18"},
		}))
		Expect(status.ProviderStatus.Raw).To(MatchJSON(
			`{"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "InfrastructureStatus", "firewall": {"machineID": ""}}`))

		By("reconciling with the CIDR in the Shoot, and with it in the status only")
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		s.forgetNodeCIDR()
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())

		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		Expect(changes(landscape.Metal)).To(HaveExactElements(metalsim.AllocateNetwork, metalsim.FreeNetwork))
		s.expectEvents(ctx, "Infrastructure", event("NodeNetworkAllocated", id, cidr), event("NodeNetworkFreed", id))
		Expect(get(ctx, landscape.Provider.MetricsAddress, "/metrics")).To(ContainSubstring(`provider_metal_api_requests_total{operation="allocateNetwork",status="ok"}`))
		s.expectNothingLeft()
	})

	It("is found after the reply to its allocation was lost", func(ctx SpecContext) {
		inject(metalsim.AllocateNetwork, 1, metalsim.LoseReply())
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.networks()).To(HaveLen(1))
		s.expectEvents(ctx, "Infrastructure", event("NodeNetworkFound", *s.networks()[0].ID))
	})

	It("is freed although the reply to that is lost", func(ctx SpecContext) {
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		inject(metalsim.FreeNetwork, 1, metalsim.LoseReply())
		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		s.expectNothingLeft()
	})

	It("is freed together with a twin from a late allocation, but not with a neighbour's", func(ctx SpecContext) {
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		for id, cluster := range map[string]string{"twin-" + s.Name: s.id(), "neighbour-" + s.Name: "neighbour"} {
			Expect(landscape.Metal.AddNetwork(metalsim.Network{
				ID: id, Private: true, ProjectID: s.project, PartitionID: partition, Labels: map[string]string{clusterIDKey: cluster},
			})).To(Succeed())
		}
		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		Expect(s.networks()).To(ConsistOf(HaveField("ID", HaveValue(HavePrefix("neighbour")))))
	})

	It("is not allocated again when it has vanished", func(ctx SpecContext) {
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(landscape.Metal.Client().Network().FreeNetwork(network.NewFreeNetworkParams().WithID(*s.networks()[0].ID), nil)).Error().NotTo(HaveOccurred())

		Expect(s.ReconcileInfrastructure(ctx)).To(fixture.BeAConfigurationProblem("spec.networking.nodes", "has 0"))
		s.forgetNodeCIDR()
		Eventually(ctx, s.ReconcileInfrastructure).Should(fixture.BeAConfigurationProblem("is not allocated again"))
		Expect(s.networks()).To(BeEmpty())
	})

	It("is used and never freed if the user brought it", func(ctx SpecContext) {
		s.bringNetwork(ipv4Only, nil)
		own := s.networks()

		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.infrastructure(ctx).Status.NodesCIDR).To(HaveValue(Equal(own[0].Prefixes[0])))
		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		Expect(s.networks()).To(Equal(own))
		Expect(changes(landscape.Metal)).To(BeEmpty())
		Expect(s.events(ctx, "Infrastructure")).To(BeEmpty())
	})

	It("gives its IPv4 prefix as the node CIDR if it is dual-stack", func(ctx SpecContext) {
		Expect(landscape.Metal.AddPartition(metalsim.Partition{ID: partition, IPv6Prefix: "2001:db8:a::/48"})).To(Succeed())
		Expect(landscape.Metal.AddNetwork(metalsim.Network{
			ID: "dual-" + s.Name, Private: true, ProjectID: s.project, PartitionID: partition, Labels: map[string]string{clusterIDKey: s.id()},
			Prefixes: []string{"2001:db8:a:ffff::/64", "10.3.252.0/22"},
		})).To(Succeed())
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.infrastructure(ctx).Status.NodesCIDR).To(HaveValue(Equal("10.3.252.0/22")))
	})

	It("leaves other writers' status fields alone", func(ctx SpecContext) {
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		before := s.infrastructure(ctx)
		theirs := before.DeepCopy()
		theirs.Status.NodesCIDR, theirs.Status.Networking = nil, nil
		theirs.Status.EgressCIDRs = []string{"192.0.2.1/32"}
		theirs.Status.State = &runtime.RawExtension{Raw: []byte(`{"firewalls":["stored"]}`)}
		theirs.Status.ProviderStatus = &runtime.RawExtension{Raw: []byte(`{"firewall":{"machineID":"metal:///partition-a/old"}}`)}
		Expect(landscape.Seed.Status().Patch(ctx, theirs, client.MergeFrom(before))).To(Succeed())

		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.infrastructure(ctx).Status).To(And(
			HaveField("NodesCIDR", before.Status.NodesCIDR),
			HaveField("EgressCIDRs", theirs.Status.EgressCIDRs),
			HaveField("State", theirs.Status.State),
			HaveField("ProviderStatus", theirs.Status.ProviderStatus),
		))
	})

	DescribeTable("waits for an IP that is not the shoot's:", func(ctx SpecContext, ipType string, code gardencorev1beta1.ErrorCode) {
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		address := fixture.AllocateIP(landscape.Metal, s.project, *s.networks()[0].ID, ipType)

		deleted := inBackground(ctx, s.DeleteInfrastructure)
		Eventually(ctx, lastError[extensionsv1alpha1.Infrastructure](s)).Should(report(code, address))
		Expect(changes(landscape.Metal)).To(HaveExactElements(metalsim.AllocateNetwork))

		freeIP(address)
		Expect(deleted()).To(Or(Succeed(), fixture.FailWith(gardencorev1beta1.ErrorInfraDependencies)))
		Eventually(s.networks).Should(BeEmpty())
	},
		Entry("an ephemeral one", "ephemeral", gardencorev1beta1.ErrorRetryableInfraDependencies),
		Entry("a static one", "static", gardencorev1beta1.ErrorInfraDependencies),
	)

	It("is not taken for freed behind a wrong base path", func(ctx SpecContext) {
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		s.setEndpoint(strings.TrimSuffix(landscape.Metal.URL(), "/metal"))
		Expect(s.DeleteInfrastructure(ctx)).To(fixture.BeAConfigurationProblem("wrong base path"))
		Expect(s.infrastructure(ctx).Finalizers).NotTo(BeEmpty())
		Expect(s.networks()).To(HaveLen(1))
	})

	It("is not needed for a deletion, which also removes the firewall's webhooks", func(ctx SpecContext) {
		inject(metalsim.AllocateNetwork, 0, metalsim.Error(http.StatusUnprocessableEntity,
			"cannot allocate free child prefix in ipam: error creating new prefix from:10.0.0.0/14 in ipam: invalid_argument: no prefix found in 10.0.0.0/14 with length:22"))
		stalled, cancel := context.WithCancel(ctx)
		reconciled := inBackground(stalled, s.ReconcileInfrastructure)
		Eventually(ctx, lastError[extensionsv1alpha1.Infrastructure](s)).Should(report(gardencorev1beta1.ErrorInfraResourcesDepleted, "partition partition-a"))
		cancel()
		Expect(reconciled()).NotTo(Succeed())

		meta := metav1.ObjectMeta{Name: "firewall-controller-manager-" + s.Namespace}
		webhooks := []client.Object{
			&admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: meta},
			&admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta},
		}
		for _, webhook := range webhooks {
			Expect(landscape.Seed.Create(ctx, webhook)).To(Succeed())
		}
		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		for _, webhook := range webhooks {
			Expect(landscape.Seed.Get(ctx, client.ObjectKeyFromObject(webhook), webhook)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		}
	})
})

var _ = Describe("An Infrastructure", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newInfrastructureShoot(ctx, example()) })
	setCredentials := func(key, value string) {
		s.UpdateManifests(func(m *sandbox.Manifests) { m.Secret.Data = map[string][]byte{key: []byte(value)} })
	}

	It("names every mistake, and allocates nothing", func(ctx SpecContext) {
		Expect(landscape.Metal.AddNetwork(metalsim.Network{ID: "private-" + s.Name, Private: true, ProjectID: s.project, PartitionID: partition})).To(Succeed())
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.ProjectID = "no-project"
			config.Firewall.Size, config.Firewall.Image = "no-size", "no-image-1.0"
			config.Firewall.Networks = []string{internet, "no-network", metalsim.UnderlayNetworkID(partition), "", "private-" + s.Name}
			config.Firewall.EgressRules = []metalv1alpha1.EgressRule{{NetworkID: "unattached", IPs: []string{"192.0.2.300", "192.0.2.250"}}}
		})
		Expect(s.ReconcileInfrastructure(ctx)).To(fixture.BeAConfigurationProblem(
			`spec.provider.infrastructureConfig.projectID: Invalid value: "no-project"`,
			"firewall.size", "firewall.image", "firewall.networks[1]", "firewall.networks[2]", "firewall.networks[3]: Required", "firewall.networks[4]",
			"firewall.egressRules[0].networkID", "firewall.egressRules[0].ips[0]", "firewall.egressRules[0].ips[1]",
		))
		Expect(changes(landscape.Metal)).To(BeEmpty())
	})

	It("refuses a partition that metal-api lacks, and a worker's image for the firewall", func(ctx SpecContext) {
		s.UpdateManifests(func(m *sandbox.Manifests) {
			Expect(m.EditCloudProfileConfig(func(config *metalv1alpha1.CloudProfileConfig) {
				config.MetalControlPlanes["production"].Partitions["on-paper"] = metalv1alpha1.Partition{}
			})).To(Succeed())
		})
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.PartitionID, config.Firewall.Image = "on-paper", "debian-12.0.20260901"
		})
		Expect(s.ReconcileInfrastructure(ctx)).To(fixture.BeAConfigurationProblem(`partitionID: Invalid value: "on-paper"`, "is not a firewall image"))
		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
	})

	DescribeTableSubtree("with", func(spoil func(*metalv1alpha1.InfrastructureConfig)) {
		It("is refused, and can be deleted", func(ctx SpecContext) {
			s.editInfrastructure(spoil)
			Expect(s.ReconcileInfrastructure(ctx)).To(fixture.BeAConfigurationProblem("spec.provider.infrastructureConfig"))
			Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		})

		It("since an edit is refused, and its deletion still releases everything", func(ctx SpecContext) {
			egressIP := s.allocateIP("static")
			s.setEgressIPs(egressIP)
			Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
			s.editInfrastructure(spoil)
			Expect(s.ReconcileInfrastructure(ctx)).To(fixture.BeAConfigurationProblem("spec.provider.infrastructureConfig"))
			Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
			Expect(s.networks()).To(BeEmpty())
			Expect(s.ips()).To(HaveKeyWithValue(egressIP, BeEmpty()))
		})
	},
		Entry("a mistyped partition", func(config *metalv1alpha1.InfrastructureConfig) { config.PartitionID = "partition-A" }),
		Entry("a mistyped project", func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID += "x" }),
		Entry("no project", func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID = "" }),
	)

	It("works with a token", func(ctx SpecContext) {
		landscape.Metal.AddToken("editor", metalsim.RoleEdit)
		setCredentials("metalAPIKey", "editor")
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.networks()).To(HaveLen(1))
	})

	DescribeTable("reports", func(ctx SpecContext, key, value string, code gardencorev1beta1.ErrorCode) {
		landscape.Metal.AddToken("viewer-token", metalsim.RoleView)
		setCredentials(key, value)
		Expect(s.ReconcileInfrastructure(ctx)).To(And(fixture.FailWith(code), Not(MatchError(ContainSubstring(value)))))
	},
		Entry("wrong credentials", "metalAPIHMac", "a-wrong-key", gardencorev1beta1.ErrorInfraUnauthenticated),
		Entry("a missing role", "metalAPIKey", "viewer-token", gardencorev1beta1.ErrorInfraUnauthorized),
		Entry("a secret without credentials", "password", "misplaced-key", gardencorev1beta1.ErrorConfigurationProblem),
	)

	It("reports an outage as retryable, and recovers by itself", func(ctx SpecContext) {
		recoverAPI := inject("", 0, metalsim.RawReply(http.StatusBadGateway, "text/html", "<h1>Bad Gateway</h1>"))
		reconciled := inBackground(ctx, s.ReconcileInfrastructure)
		Eventually(ctx, lastError[extensionsv1alpha1.Infrastructure](s)).Should(report(gardencorev1beta1.ErrorRetryableInfraDependencies, "HTTP 502"))
		recoverAPI()
		Expect(reconciled()).To(Succeed())
	})
})
