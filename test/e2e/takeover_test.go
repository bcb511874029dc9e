package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/takeover"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent/metalroles"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/predecessor"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// incumbentManifests has the pools "default", "in-place" and the further ones.
func incumbentManifests(pools ...string) *sandbox.Manifests {
	m := example("forbidden")
	Expect(m.EditInfrastructureConfig(attachStorage)).To(Succeed())
	for _, name := range append([]string{"in-place"}, pools...) {
		pool := m.Shoot.Spec.Provider.Workers[0].DeepCopy()
		pool.Name = name
		m.Shoot.Spec.Provider.Workers = append(m.Shoot.Spec.Provider.Workers, *pool)
	}
	m.Shoot.Spec.Provider.Workers[1].UpdateStrategy = new(gardencorev1beta1.AutoInPlaceUpdate)
	return m
}

// newIncumbentShoot lets the incumbent create a shoot.
func newIncumbentShoot(ctx context.Context, in *sandbox.Sandbox, m *sandbox.Manifests, old incumbent.Extension) (*testShoot, *incumbent.Extension) {
	s := newShoot(ctx, in, m)
	old.Project, old.Sandbox, old.Shoot = s.project, s.sandbox, s.Shoot
	old.Create(ctx)
	return s, &old
}

// takeoverCheck runs the command on a seed whose other shoots have no findings, and expects the exit code to fit.
func (s *testShoot) takeoverCheck(ctx context.Context) takeover.Verdict {
	GinkgoHelper()
	paths, err := programs.Ensure(ctx, GinkgoWriter, programs.Extension)
	Expect(err).NotTo(HaveOccurred())
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, paths[programs.Extension], "takeover-check", "--kubeconfig", s.sandbox.SeedKubeconfig, "-o", "json")
	command.Stderr = &stderr
	output, _ := command.Output() // The exit code is checked below.
	Expect(stderr.String()).To(BeEmpty())

	var result takeover.Result
	Expect(json.Unmarshal(output, &result)).To(Succeed())
	Expect(result.Findings).To(BeEmpty())
	var verdict takeover.Verdict
	Expect(result.Shoots).To(ContainElement(HaveField("Namespace", s.Namespace), &verdict))
	Expect(command.ProcessState.ExitCode()).To(Equal(min(len(verdict.Findings), 1)))
	return verdict
}

func rolling(subject string) OmegaMatcher {
	return And(HaveField("Effect", takeover.Rolls), HaveField("Subject", subject))
}

// describeAll returns one string about each object of the listed kinds, by kind and name.
func describeAll(ctx context.Context, in client.Reader, option client.ListOption, describe func(client.Object) string, kinds ...client.ObjectList) map[string]string {
	GinkgoHelper()
	descriptions := map[string]string{}
	for _, kind := range kinds {
		Expect(meta.EachListItem(list(ctx, in, kind, option), func(item runtime.Object) error {
			if object := item.(client.Object); object.GetDeletionTimestamp() == nil {
				descriptions[fmt.Sprintf("%T %s", object, object.GetName())] = describe(object)
			}
			return nil
		})).To(Succeed())
	}
	return descriptions
}

// identities holds the UID of all that a takeover must neither delete nor create anew.
func (s *testShoot) identities(ctx context.Context) (seed, shoot map[string]string) {
	uid := func(object client.Object) string { return string(object.GetUID()) }
	return describeAll(ctx, s.sandbox.Seed, client.InNamespace(s.Namespace), uid,
			&apiextensionsv1.CustomResourceDefinitionList{}, &appsv1.DeploymentList{}, &corev1.ServiceList{}, &durosv1.DurosList{},
			&machinev1alpha1.MachineSetList{}, &machinev1alpha1.MachineList{}, &firewallv2.FirewallSetList{}, &firewallv2.FirewallList{}),
		describeAll(ctx, s.Client, &client.ListOptions{}, uid,
			&apiextensionsv1.CustomResourceDefinitionList{}, &appsv1.DeploymentList{}, &appsv1.DaemonSetList{}, &corev1.ServiceList{},
			&corev1.NamespaceList{}, &corev1.NodeList{}, &storagev1.StorageClassList{}, &firewallv2.FirewallMonitorList{})
}

// podTemplates holds the template of each workload in the control plane and in the shoot.
func (s *testShoot) podTemplates(ctx context.Context) map[string]string {
	templates := map[string]string{}
	for _, deployment := range slices.Concat(
		list(ctx, s.sandbox.Seed, &appsv1.DeploymentList{}, client.InNamespace(s.Namespace)).Items, list(ctx, s.Client, &appsv1.DeploymentList{}).Items,
	) {
		templates[deployment.Name] = deployment.Spec.Template.String()
	}
	for _, daemonSet := range list(ctx, s.Client, &appsv1.DaemonSetList{}).Items {
		templates[daemonSet.Name] = daemonSet.Spec.Template.String()
	}
	return templates
}

func (s *testShoot) certificates(ctx context.Context) map[string]string {
	return describeAll(ctx, s.sandbox.Seed, &client.ListOptions{Namespace: s.Namespace, LabelSelector: labels.Set{"manager-identity": "provider-metal-controlplane"}.AsSelector()}, func(object client.Object) string {
		return fmt.Sprint(object.(*corev1.Secret).Data)
	}, &corev1.SecretList{})
}

// allocations identifies the machines by their pool, and the firewall as "firewall".
func (s *testShoot) allocations() map[string]string {
	ids := map[string]string{}
	for _, machine := range s.machines("firewall") {
		ids["firewall"] += *machine.Allocation.Allocationuuid
	}
	for _, machine := range s.machines("machine") {
		for _, pool := range s.Object().Spec.Provider.Workers {
			if slices.Contains(machine.Tags, "worker.gardener.cloud/pool="+pool.Name) {
				ids[pool.Name] += *machine.Allocation.Allocationuuid
			}
		}
	}
	return ids
}

// changed returns the keys of before that after lacks, or has with another value.
func changed(before, after map[string]string) (keys []string) {
	for key, value := range before {
		if after[key] != value {
			keys = append(keys, key)
		}
	}
	return keys
}

var _ = Describe("A shoot of the incumbent", Ordered, long, func() {
	var (
		s, unpinned        *testShoot
		old, oldOfUnpinned *incumbent.Extension

		allocations, inTheSeed, inTheShoot, certificates, templates map[string]string
		infrastructure                                              *extensionsv1alpha1.Infrastructure
		firewall                                                    firewallv2.FirewallSpec
	)
	BeforeAll(func(ctx SpecContext) {
		seed := startSandbox(ctx, sandbox.Options{ProviderValues: metalroles.ProviderValues + predecessor.Disabled})
		unpinned, oldOfUnpinned = newIncumbentShoot(ctx, seed, incumbentManifests(), incumbent.Extension{AppliesDirectly: true})
		s, old = newIncumbentShoot(ctx, seed, incumbentManifests("legacy"), incumbent.Extension{EarlierHashes: map[string]string{"legacy": "1a2b3"}})
		// firewall-controller-manager lists the egress IP at once, and the firewall's own address later.
		Eventually(ctx, s.infrastructure).Should(HaveField("Status.EgressCIDRs", ContainElement(Not(Equal(old.EgressIP+"/32")))))
		allocations, certificates, templates = s.allocations(), s.certificates(ctx), s.podTemplates(ctx)
		inTheSeed, inTheShoot = s.identities(ctx)
		infrastructure, firewall = s.infrastructure(ctx), s.firewallSpec(ctx)
		Expect(allocations).To(HaveLen(4))
		// By this tag, the driver distinguishes a server that it or the stock driver has allocated from one that metal-ccm has tagged.
		Expect(s.machines("machine")).To(HaveEach(HaveField("Tags", ContainElement("kubernetes.io/cluster="+s.Namespace))))
		s.sandbox.Metal.ResetCalls()
	})

	It("passes takeover-check once it has the annotations that the check prints", func(ctx SpecContext) {
		verdict := s.takeoverCheck(ctx)
		Expect(verdict).To(And(HaveField("Findings", ConsistOf(rolling("pool legacy"))), HaveField("Warnings", ConsistOf(HaveField("Subject", "Duros")))))

		annotations, isCommand := strings.CutPrefix(verdict.Command, "kubectl annotate --overwrite --namespace garden-dev shoot "+s.Name+" ")
		Expect(isCommand).To(BeTrue(), verdict.Command)
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			for annotation := range strings.FieldsSeq(annotations) {
				key, value, _ := strings.Cut(annotation, "=")
				shoot.Annotations[key] = value
			}
		})
		old.SyncCluster(ctx)
		Expect(s.takeoverCheck(ctx)).To(And(HaveField("Findings", BeEmpty()), HaveField("Command", BeEmpty())))
	})

	It("is taken over without a change in metal-api", func(ctx SpecContext) {
		Expect(s.sandbox.UpdateProvider(ctx, metalroles.ProviderValues)).To(Succeed())
		old.RestartMachineDriver(ctx)
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())

		Expect(changes(s.sandbox.Metal)).To(BeEmpty())
		Expect(s.allocations()).To(Equal(allocations))
	})

	It("needs no pin where the hashes are Gardener's", func(ctx SpecContext) {
		before := unpinned.allocations()
		Expect(before).To(HaveLen(3))
		Expect(unpinned.takeoverCheck(ctx).Findings).To(BeEmpty())
		oldOfUnpinned.RestartMachineDriver(ctx)
		Expect(unpinned.Reconcile(ctx)).To(Succeed())
		Expect(unpinned.ReconcileInfrastructure(ctx)).To(Succeed())

		Expect(changes(s.sandbox.Metal)).To(BeEmpty())
		Expect(unpinned.allocations()).To(Equal(before))
		Expect(unpinned.Delete(ctx)).To(Succeed())
		Expect(slices.Concat(unpinned.machines("machine"), unpinned.machines("firewall"))).To(BeEmpty())
		Expect(unpinned.networks()).To(BeEmpty())
		Eventually(unpinned.ips).Should(Equal(map[string][]string{oldOfUnpinned.EgressIP: {}}))
	})

	// The conditions can take two minutes to turn True after a takeover. The other shoot's spec runs meanwhile.
	It("becomes healthy, still with its servers", func(ctx SpecContext) {
		Expect(s.WaitForConditions(ctx)).To(Succeed())
		Expect(s.allocations()).To(Equal(allocations))
		s.expectRights(ctx, firewallRights)
	})

	It("runs with the images and values of metal-roles", func(ctx SpecContext) {
		templates := s.podTemplates(ctx)
		for workload, image := range map[string]string{
			"cloud-controller-manager": "metal-ccm:v0.9.10", "firewall-controller-manager": "firewall-controller-manager:v0.6.1",
			"duros-controller": "duros-controller:v0.12.1", "droptailer": "droptailer:v0.2.21", "node-init": "node-init:v0.1.8",
			"csi-lvm-controller": "csi-lvm-controller:v0.9.0", "csi-lvm-reviver": "csi-lvm-provisioner:v0.9.0",
			"machine-controller-manager": "gardener-extension-provider-metal:v1.2.3",
		} {
			Expect(templates).To(HaveKeyWithValue(workload, ContainSubstring("Image:mirror.example.com/"+image+",")))
		}
		// csi-lvm v0.9.0 provisions nothing until it holds its Lease.
		const account, leases, lease = "csi-lvm:csi-lvm-controller", "leases.coordination.k8s.io", "metal-stack.io-csi-lvm"
		s.expectRights(ctx, []right{
			{account, true, "create", leases, "csi-lvm", ""}, {account, true, "get", leases, "csi-lvm", lease}, {account, true, "update", leases, "csi-lvm", lease},
		})

		pullSecrets := client.MatchingFields{"type": string(corev1.SecretTypeDockerConfigJson)}
		Expect(list(ctx, s.sandbox.Seed, &corev1.SecretList{}, client.InNamespace(s.Namespace), pullSecrets).Items).NotTo(BeEmpty())
		Expect(list(ctx, s.Client, &corev1.SecretList{}, pullSecrets).Items).To(BeEmpty())
	})

	It("keeps its machine objects, workloads and CRDs, and the CRDs' resources", func(ctx SpecContext) {
		seed, shoot := s.identities(ctx)
		Expect(seed).To(Equal(inTheSeed))
		Expect(shoot).To(Equal(inTheShoot))
		for _, object := range old.InShoot {
			uid := object.GetUID()
			Expect(s.Client.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
			Expect(object.GetUID()).To(Equal(uid))
			Expect(object.GetDeletionTimestamp()).To(BeNil())
		}
	})

	It("keeps every CA and certificate", func(ctx SpecContext) {
		// Three CAs with their bundles, and five certificates.
		Expect(certificates).To(HaveLen(11))
		Expect(s.certificates(ctx)).To(Equal(certificates))
		s.expectCertificates(ctx)
	})

	It("keeps its firewall's user data and updated image, and its stored status", func(ctx SpecContext) {
		Expect(firewall.Userdata).NotTo(BeEmpty())
		Expect(s.firewallSpec(ctx)).To(Equal(firewall))
		Expect(s.infrastructure(ctx).Status).To(And(
			HaveField("ProviderStatus", infrastructure.Status.ProviderStatus), HaveField("State", infrastructure.Status.State),
			HaveField("NodesCIDR", infrastructure.Status.NodesCIDR), HaveField("EgressCIDRs", infrastructure.Status.EgressCIDRs),
		))
	})

	It("keeps the DNS and NTP files of its nodes", func(ctx SpecContext) {
		configs := slices.DeleteFunc(s.operatingSystemConfigs(ctx), func(config extensionsv1alpha1.OperatingSystemConfig) bool {
			return config.Spec.Purpose != extensionsv1alpha1.OperatingSystemConfigPurposeReconcile
		})
		Expect(configs).To(And(HaveLen(3), HaveEach(HaveField("Spec.ProviderConfig.Raw", MatchJSON(incumbent.LegacyImageConfig)))))
	})

	It("loses the leaked class secrets and the copies of its credentials, and gains node templates", func(ctx SpecContext) {
		var current []OmegaMatcher
		for _, pool := range []string{"default", "legacy", "in-place"} {
			current = append(current, HaveField("Name", s.className(ctx, pool)))
		}
		Eventually(ctx, func(ctx context.Context) []corev1.Secret {
			return list(ctx, s.sandbox.Seed, &corev1.SecretList{}, client.MatchingLabels{"garden.sapcloud.io/purpose": "machineclass"}).Items
		}).Should(And(ConsistOf(current), HaveEach(And(
			HaveField("Labels", HaveKeyWithValue("gardener.cloud/purpose", "machineclass")),
			HaveField("Data", And(HaveLen(2), HaveKey("userData"), HaveKey("metalAPIURL"))),
		))))
		Expect(list(ctx, s.sandbox.Seed, &machinev1alpha1.MachineClassList{}).Items).To(And(ConsistOf(current), HaveEach(
			HaveField("NodeTemplate.Capacity", HaveKeyWithValue(corev1.ResourceCPU, BeComparableTo(resource.MustParse("8")))),
		)))
	})

	It("restarts the provider's workloads once", func(ctx SpecContext) {
		restarted := s.podTemplates(ctx)
		Expect(changed(templates, restarted)).To(ConsistOf("cloud-controller-manager", "firewall-controller-manager", "duros-controller",
			"droptailer", "controller", "speaker", "node-init", "csi-lvm-controller", "csi-lvm-reviver"))
		s.expectQuietReconcile(ctx)
		Expect(s.podTemplates(ctx)).To(Equal(restarted))
	})

	It("rolls just what takeover-check says, once it is unpinned and edited", func(ctx SpecContext) {
		s.Update(func(shoot *gardencorev1beta1.Shoot) { delete(shoot.Annotations, keepHash) })
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.Image, config.Firewall.AutoUpdateMachineImage, config.Firewall.Size = firewall.Image, false, "c1-medium-x86"
		})
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.takeoverCheck(ctx).Findings).To(ConsistOf(rolling("pool legacy"), rolling("firewall")))

		Expect(s.Reconcile(ctx)).To(Succeed())
		s.expectReadyNodes(ctx, 3)
		Expect(changed(allocations, s.allocations())).To(ConsistOf("legacy", "firewall"))
		Expect(inSeed[machinev1alpha1.MachineDeployment](ctx, s, s.Namespace+"-in-place").Spec.Strategy.Type).To(BeEquivalentTo("RollingUpdate"))
		Expect(s.takeoverCheck(ctx).Findings).To(BeEmpty())
	})

	It("can be handed back with its objects in the seed, and without ours", func(ctx SpecContext) {
		Expect(s.sandbox.UpdateProvider(ctx, metalroles.ProviderValues+predecessor.Disabled)).To(Succeed())
		before, _ := s.identities(ctx)
		budget := inSeed[policyv1.PodDisruptionBudget](ctx, s, "cloud-controller-manager")
		old.DeploySeedResource(ctx)
		Eventually(ctx, s.sandbox.Seed.Get).WithArguments(s.key(budget.Name), budget).Should(MatchError(ContainSubstring("not found")))
		after, _ := s.identities(ctx)
		Expect(changed(before, after)).To(BeEmpty())
	})

	It("can be released from its ManagedResource, for an incumbent that has none", func(ctx SpecContext) {
		before, _ := s.identities(ctx)
		managed := inSeed[resourcesv1alpha1.ManagedResource](ctx, s, seedResource)
		Expect(s.sandbox.Seed.Patch(ctx, managed, kube.MergePatch(`{"spec": {"keepObjects": true}}`))).To(Succeed())
		Expect(s.sandbox.Seed.Delete(ctx, managed)).To(Succeed())
		Eventually(ctx, s.sandbox.Seed.Get).WithArguments(s.key(seedResource), managed).Should(MatchError(ContainSubstring("not found")))
		after, _ := s.identities(ctx)
		Expect(changed(before, after)).To(BeEmpty())
	})
})
