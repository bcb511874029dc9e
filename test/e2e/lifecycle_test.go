package e2e_test

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

const (
	keepHash    = "cluster.metal-stack.io/keep-worker-hash"
	olderDebian = "12.0.20260601"
)

// expectReadyNodes waits for the Nodes first, because Gardener's actuator can report success from a stale MachineDeployment.
func (s *testShoot) expectReadyNodes(ctx context.Context, count int) {
	GinkgoHelper()
	Eventually(ctx, func(ctx context.Context) []corev1.Node { return list(ctx, s.Client, &corev1.NodeList{}).Items }).Should(
		And(HaveLen(count), HaveEach(WithTransform(func(node corev1.Node) error { return health.CheckNode(&node) }, Succeed()))))
	Expect(s.machines("machine")).To(HaveLen(count))
}

func (s *testShoot) className(ctx context.Context, pool string) string {
	GinkgoHelper()
	return inSeed[machinev1alpha1.MachineDeployment](ctx, s, s.Namespace+"-"+pool).Spec.Template.Spec.Class.Name
}

func (s *testShoot) firewallSpec(ctx context.Context) firewallv2.FirewallSpec {
	GinkgoHelper()
	return inSeed[firewallv2.FirewallDeployment](ctx, s, "shoot-firewall").Spec.Template.Spec
}

func publishFirewallImage(id string) {
	GinkgoHelper()
	Expect(landscape.Metal.AddImage(metalsim.Image{ID: id, Features: []string{metalsim.FeatureFirewall}})).To(Succeed())
}

func (s *testShoot) requestFirewallUpdate(ago time.Duration) {
	s.Update(func(shoot *gardencorev1beta1.Shoot) {
		shoot.Annotations[metalv1alpha1.AnnotationUpdateFirewallImage] = time.Now().Add(-ago).Format(time.RFC3339)
	})
}

func (s *testShoot) operatingSystemConfigs(ctx context.Context) []extensionsv1alpha1.OperatingSystemConfig {
	GinkgoHelper()
	return list(ctx, s.sandbox.Seed, &extensionsv1alpha1.OperatingSystemConfigList{}, client.InNamespace(s.Namespace)).Items
}

var _ = Describe("A baseline shoot", Ordered, long, func() {
	var (
		s        *testShoot
		egressIP string
	)
	BeforeAll(func(ctx SpecContext) { s = newShoot(ctx, landscape, example()) })
	BeforeEach(func() { landscape.Metal.ResetCalls() })

	It("comes up with one network, one firewall and its nodes, though a reply is lost", func(ctx SpecContext) {
		inject(metalsim.AllocateMachine, 1, metalsim.LoseReply())
		Expect(s.Reconcile(ctx)).To(Succeed())

		s.expectReadyNodes(ctx, 3)
		Expect(s.networks()).To(HaveLen(1))
		Expect(s.machines("firewall")).To(ConsistOf(HaveField("Tags", ContainElement(s.clusterTag()))))
		Expect(s.firewallSpec(ctx).Networks).To(HaveExactElements(internet, *s.networks()[0].ID))
		Expect(s.machines("machine")).To(HaveEach(And(
			HaveField("Tags", ContainElements(s.clusterTag(), "cluster.metal-stack.io/name="+s.Namespace)),
			HaveField("Allocation.SSHPubKeys", Equal(s.firewallSpec(ctx).SSHPublicKeys)),
		)))
		Eventually(ctx, s.infrastructure).Should(HaveField("Status.EgressCIDRs", Not(BeEmpty())))

		s.expectEvents(ctx, "Worker", event("FirewallRequested", s.firewallSpec(ctx).Size, s.firewallSpec(ctx).Image, internet))
		Eventually(ctx, s.events).WithArguments("Machine").Should(ContainElements(event("MachineFound"), event("MachineAllocated"), event("MachineAllocated")))
	})

	It("has workloads that meet Gardener's component checklist", func(ctx SpecContext) {
		s.expectChecklist(ctx)
	})

	It("has every established object in its ManagedResource", func(ctx SpecContext) {
		s.expectInventory(ctx, everyShoot, withMetalLB, withLocalVolumes)
		Expect(s.policies(ctx)).To(ConsistOf("allow-to-apiserver", "allow-to-vpn", "allow-to-dns", "allow-to-ntp", "allow-to-http", "allow-to-https"))
		Expect(s.defaultClasses(ctx)).To(ConsistOf("csi-lvm"))
	})

	It("reports its health", func(ctx SpecContext) {
		Expect(s.WaitForConditions(ctx)).To(Succeed())
	})

	It("is shown by status, with each node's server", func(ctx SpecContext) {
		served := And(HaveField("Ready", true), HaveField("Server.Rack", Not(BeEmpty())), HaveField("Server.Health.LastEvent.Name", "Phoned Home"))
		Eventually(ctx, s.status).Should(And(
			HaveField("State", BeEquivalentTo("ok")), HaveField("Phase", BeEquivalentTo("running")), HaveField("Network.ID", *s.networks()[0].ID),
			HaveField("Nodes", And(HaveLen(3), HaveEach(And(served, HaveField("Pool", BeElementOf("default", "large")), HaveField("ProtectedVolumes", Equal([]string{})))))),
			HaveField("Firewalls", ConsistOf(served)),
		))
	})

	It("has certificates that its programs accept", func(ctx SpecContext) {
		s.expectCertificates(ctx)
	})

	It("gives its components the rights that they need, and no more", func(ctx SpecContext) {
		s.expectRights(ctx, baselineRights)
		s.expectRights(ctx, firewallRights)
	})

	It("has Calico's eBPF data plane fitted to its hosts", func(ctx SpecContext) {
		s.expectCalicoWebhook(ctx)
	})

	It("has what metal-ccm needs", func(ctx SpecContext) {
		Expect(inSeed[appsv1.Deployment](ctx, s, "cloud-controller-manager").Spec.Template.Spec.Containers[0].Env).To(ContainElements(
			corev1.EnvVar{Name: "METAL_DEFAULT_EXTERNAL_NETWORK_ID", Value: internet},
			corev1.EnvVar{Name: "METAL_SSH_PUBLICKEY", Value: s.firewallSpec(ctx).SSHPublicKeys[0]},
		))
		Expect(inSeed[corev1.Secret](ctx, s, "shoot-access-cloud-controller-manager").Data).To(HaveKey("token"))
		Expect(inSeed[networkingv1.NetworkPolicy](ctx, s, "allow-to-ingress-controller").Spec.Egress[0].To[0].PodSelector.MatchLabels).To(HaveKeyWithValue("app", "nginx"))
		Expect(read[corev1.ConfigMap](ctx, s.Client, client.ObjectKey{Namespace: "kube-system", Name: "shoot-info-node-cidr"}).Data).To(
			HaveKeyWithValue("node-cidr", s.networks()[0].Prefixes[0]))
	})

	It("has external kubelets and no image configuration", func(ctx SpecContext) {
		Expect(s.operatingSystemConfigs(ctx)).To(And(
			HaveEach(HaveField("Spec.ProviderConfig", BeNil())),
			ContainElement(HaveField("Spec.Units", ContainElement(And(
				HaveField("Name", "kubelet.service"), HaveField("Content", HaveValue(ContainSubstring("--cloud-provider=external"))))))),
		))
	})

	It("changes nothing on a second reconcile, and lists nothing of other shoots", func(ctx SpecContext) {
		s.expectQuietReconcile(ctx)
	})

	It("scales up without touching its machines, and describes the nodes of an empty pool", func(ctx SpecContext) {
		before := s.workerAllocations()
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			idle := shoot.Spec.Provider.Workers[0].DeepCopy()
			idle.Name, idle.Minimum = "idle", 0
			shoot.Spec.Provider.Workers = append(shoot.Spec.Provider.Workers, *idle)
			shoot.Spec.Provider.Workers[0].Minimum = 3
		})
		Expect(s.Reconcile(ctx)).To(Succeed())

		s.expectReadyNodes(ctx, 4)
		Expect(s.workerAllocations()).To(ContainElements(before))
		Expect(s.changesWithoutExcessReplicas(ctx)).To(HaveExactElements(metalsim.AllocateMachine))
		Expect(inSeed[machinev1alpha1.MachineClass](ctx, s, s.className(ctx, "idle")).NodeTemplate).NotTo(BeNil())
	})

	It("applies labels, firewall rules and new credentials without replacing anything", func(ctx SpecContext) {
		egressIP = s.allocateIP("static")
		userdata := s.firewallSpec(ctx).Userdata
		landscape.Metal.AddHMACKey(metalsim.AuthTypeAdmin, "rotated-key")
		s.UpdateManifests(func(m *sandbox.Manifests) { m.Secret.Data["metalAPIHMac"] = []byte("rotated-key") })
		s.setEgressIPs(egressIP)
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.RateLimits = []metalv1alpha1.RateLimit{{NetworkID: internet, RateLimit: 100}}
		})
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Spec.Provider.Workers[0].Labels = map[string]string{clusterIDKey: "neighbour"}
		})
		Expect(s.Reconcile(ctx)).To(Succeed())

		Expect(changes(landscape.Metal)).To(HaveExactElements(metalsim.UpdateIP))
		Expect(s.firewallSpec(ctx)).To(And(HaveField("Userdata", userdata), HaveField("RateLimits", HaveLen(1)), HaveField("EgressRules", HaveLen(1))))
		Expect(string(inSeed[machinev1alpha1.MachineClass](ctx, s, s.className(ctx, "default")).ProviderSpec.Raw)).To(
			And(ContainSubstring(s.clusterTag()), Not(ContainSubstring("neighbour"))))
	})

	It("rolls one pool alone for a new image, and leaves no class secret behind", func(ctx SpecContext) {
		before, oldClass := s.workerAllocations(), s.className(ctx, "large")
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Spec.Provider.Workers[1].Machine.Image = &gardencorev1beta1.ShootMachineImage{Name: "debian", Version: new(olderDebian)}
		})
		Expect(s.Reconcile(ctx)).To(Succeed())

		s.expectReadyNodes(ctx, 4)
		Expect(s.changesWithoutExcessReplicas(ctx)).To(HaveExactElements(metalsim.AllocateMachine, metalsim.FreeMachine))
		Expect(slices.DeleteFunc(s.workerAllocations(), func(id string) bool { return slices.Contains(before, id) })).To(HaveLen(1))
		Expect(s.className(ctx, "large")).NotTo(Equal(oldClass))
		Eventually(ctx, func(ctx context.Context) []corev1.Secret {
			return slices.DeleteFunc(list(ctx, landscape.Seed, &corev1.SecretList{}, client.InNamespace(s.Namespace)).Items,
				func(secret corev1.Secret) bool { return !strings.HasPrefix(secret.Name, s.Namespace+"-large-") })
		}).Should(ConsistOf(HaveField("Name", s.className(ctx, "large"))))
	})

	It("loses only a surplus allocation to orphan collection", func(ctx SpecContext) {
		running, namesake := s.workerAllocations(), *s.machines("machine")[0].Allocation.Name
		// The driver is stopped first. It could otherwise free the server, and end before it has written the event.
		manager := s.key("machine-controller-manager")
		Expect(kubernetesutils.ScaleDeployment(ctx, landscape.Seed, manager, 0)).To(Succeed())
		Eventually(ctx, func(ctx context.Context) []corev1.Pod {
			return list(ctx, landscape.Seed, &corev1.PodList{}, client.InNamespace(s.Namespace), client.MatchingLabels{"role": manager.Name}).Items
		}).Should(BeEmpty())
		surplus := s.allocateWorker(namesake, s.clusterTag(), s.driverTag())
		neighbour := s.allocateWorker(namesake, clusterIDKey+"=neighbour", s.driverTag())

		// The driver looks for orphans when it starts.
		Expect(kubernetesutils.ScaleDeployment(ctx, landscape.Seed, manager, 1)).To(Succeed())
		Eventually(s.workerAllocations).Should(ConsistOf(append(running, *neighbour.Allocation.Allocationuuid)))
		Eventually(ctx, s.events).WithArguments("Machine").Should(ContainElement(event("MachineFreed", *surplus.ID)))
		Expect(s.machines("firewall")).To(HaveLen(1))
		freeServer(*neighbour.ID)
	})

	It("rolls its firewall for a new image, the new one first", func(ctx SpecContext) {
		nodes, oldImage := s.workerAllocations(), s.firewallSpec(ctx).Image
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.Image = "firewall-ubuntu-3.0.20260601"
		})
		Expect(s.Reconcile(ctx)).To(Succeed())

		Eventually(s.machines).WithArguments("firewall").Should(ConsistOf(HaveField("Allocation.Image.ID", HaveValue(Equal("firewall-ubuntu-3.0.20260601")))))
		Expect(changes(landscape.Metal)).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine))
		Expect(s.workerAllocations()).To(Equal(nodes))
		Eventually(ctx, s.events).WithArguments("Worker").Should(ContainElement(
			"FirewallRolling: Rolling the firewall: image from " + oldImage + " to firewall-ubuntu-3.0.20260601"))
	})

	It("updates its firewall's image in the maintenance window only, and keeps the update", func(ctx SpecContext) {
		const newest = "firewall-ubuntu-3.0.20260901"
		setWindow := func(begin time.Duration) {
			at := func(offset time.Duration) string { return time.Now().UTC().Add(offset).Format("150405-0700") }
			s.Update(func(shoot *gardencorev1beta1.Shoot) {
				shoot.Spec.Maintenance.TimeWindow = &gardencorev1beta1.MaintenanceTimeWindow{Begin: at(begin), End: at(begin + 2*time.Hour)}
			})
		}
		setWindow(3 * time.Hour)
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.Firewall.AutoUpdateMachineImage = true })
		Expect(s.Reconcile(ctx)).To(Succeed())
		s.expectQuietReconcile(ctx)

		setWindow(-time.Hour)
		// firewall-controller-manager can miss a request, since another of its controllers removes the annotation.
		Eventually(ctx, func(ctx context.Context) (string, error) {
			err := s.ReconcileInfrastructure(ctx)
			return s.firewallSpec(ctx).Image, err
		}).Should(Equal(newest))
		Eventually(s.machines).WithArguments("firewall").Should(ConsistOf(HaveField("Allocation.Image.ID", HaveValue(Equal(newest)))))

		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.Firewall.AutoUpdateMachineImage = false })
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.firewallSpec(ctx).Image).To(Equal(newest))
		Expect(changes(landscape.Metal)).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine))
	})

	It("has let no secret into the provider's log, an event, a status or a ConfigMap", func(ctx SpecContext) {
		log, err := os.ReadFile(landscape.Provider.LogFile)
		Expect(err).NotTo(HaveOccurred())
		namespace := client.InNamespace(s.Namespace)
		visible, err := json.Marshal([]client.ObjectList{
			list(ctx, landscape.Seed, &corev1.EventList{}, namespace),
			list(ctx, landscape.Seed, &corev1.ConfigMapList{}, namespace),
			list(ctx, landscape.Seed, &appsv1.DeploymentList{}, namespace),
			list(ctx, landscape.Seed, &extensionsv1alpha1.WorkerList{}, namespace),
			list(ctx, landscape.Seed, &machinev1alpha1.MachineList{}, namespace),
		})
		Expect(err).NotTo(HaveOccurred())
		token := string(inSeed[corev1.Secret](ctx, s, "firewall-controller-seed-access-shoot-firewall").Data["token"])
		for _, secret := range []string{"rotated-key", "replace-with-your-key", "duros-token", "cHVsbDpzZWNyZXQ", token} {
			Expect(strings.Contains(string(log)+string(visible), secret)).To(BeFalse(), "%.20s is visible", secret)
		}
	})

	It("has recorded one event for each change, and none for its other reconciles", func(ctx SpecContext) {
		s.expectEvents(ctx, "Infrastructure", event("NodeNetworkAllocated"), event("EgressIPClaimed"))
		s.expectEvents(ctx, "Worker", event("FirewallRequested"), event("PoolRolling"), event("FirewallRolling"))
		allocated, freed := event("MachineAllocated"), event("MachineFreed")
		wanted := []OmegaMatcher{event("MachineFound"), allocated, allocated, allocated, allocated, freed, freed}
		// Each worker that a MachineSet has created in excess adds two events.
		extras := max(len(s.events(ctx, "Machine"))-len(wanted), 0) / 2
		s.expectEvents(ctx, "Machine", append(wanted, slices.Repeat([]OmegaMatcher{allocated, freed}, extras)...)...)
	})

	It("goes away, machines first, and leaves only the user's IP", func(ctx SpecContext) {
		firewallID := *s.machines("firewall")[0].ID
		s.allocateIP("ephemeral", s.serviceTag())
		newEvents := s.watchEvents(ctx)
		Expect(s.Delete(ctx)).To(Succeed())

		var freed []string
		for _, call := range landscape.Metal.Calls() {
			if call.Operation == metalsim.FreeMachine {
				freed = append(freed, call.ID)
			}
		}
		Expect(slices.Index(freed, firewallID)).To(Equal(4))
		Expect(s.ips()).To(Equal(map[string][]string{egressIP: {}}))
		freeIP(egressIP)
		s.expectNothingLeft()
		Expect(list(ctx, landscape.Seed, &admissionregistrationv1.MutatingWebhookConfigurationList{}).Items).NotTo(ContainElement(HaveField("Name", HaveSuffix(s.Namespace))))
		Eventually(newEvents).WithPolling(5 * time.Millisecond).Should(ContainElements(
			event("MachineFreed"), event("MachineFreed"), event("MachineFreed"), event("MachineFreed"), event("FirewallDeleted")))
	})
})
