package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/predecessor"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/released"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// describeHoldings names allocations, so that a replaced server or IP shows as a difference.
func describeHoldings(held metalsim.Holdings) (lines []string) {
	for _, network := range held.Networks {
		lines = append(lines, fmt.Sprint("network ", *network.ID, network.Prefixes, network.Labels))
	}
	for _, ip := range held.IPs {
		lines = append(lines, fmt.Sprintf("IP %s %s %s %s", *ip.Ipaddress, *ip.Allocationuuid, *ip.Type, slices.Sorted(slices.Values(ip.Tags))))
	}
	for _, machine := range held.Machines {
		lines = append(lines, fmt.Sprintf("machine %s %s %s", *machine.ID, *machine.Allocation.Allocationuuid, slices.Sorted(slices.Values(machine.Tags))))
	}
	return lines
}

// recorded returns the recording's objects of one kind, of which there must be some.
func recorded[T any](recording *released.Recording, kind string) (objects []T) {
	GinkgoHelper()
	for _, stored := range recording.Stored {
		if stored.GetKind() == kind {
			encoded, err := stored.MarshalJSON()
			Expect(err).NotTo(HaveOccurred())
			var object T
			Expect(json.Unmarshal(encoded, &object)).To(Succeed())
			objects = append(objects, object)
		}
	}
	Expect(objects).NotTo(BeEmpty(), "the recording has no %s", kind)
	return objects
}

// Every expectation here comes from the recording. A failure means that an upgrade would harm running shoots, so the
// product has to change and the recording stays as it is.
var _ = Describe("A shoot of the released version", Ordered, ContinueOnFailure, func() {
	var (
		recording *released.Recording
		s         *testShoot
		upgraded  time.Time
	)
	BeforeAll(func(ctx SpecContext) {
		recording = &released.Recording{Dir: "testdata/released"}
		m := recording.Manifests()
		seed := startSandbox(ctx, sandbox.Options{Config: m.ControllerConfiguration, ProviderValues: predecessor.Disabled})
		s = newShoot(ctx, seed, m)
		recording.Load(ctx, seed, s.Shoot)

		upgraded = time.Now()
		Expect(seed.UpdateProvider(ctx, "")).To(Succeed())
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.Reconcile(ctx)).To(Succeed())
	})

	It("is healthy after the upgrade, and its firewall reports to the seed", func(ctx SpecContext) {
		name := recorded[firewallv2.Firewall](recording, "Firewall")[0].Name
		Eventually(ctx, func(ctx context.Context) (*firewallv2.ControllerConnection, error) {
			firewall := &firewallv2.Firewall{}
			err := s.sandbox.Seed.Get(ctx, s.key(name), firewall)
			return firewall.Status.ControllerStatus, err
		}).Should(And(Not(BeNil()), HaveField("SeedUpdated.Time", BeTemporally(">", upgraded))))
		Expect(s.WaitForConditions(ctx)).To(Succeed())
		s.expectRights(ctx, firewallRights)
	})

	It("has nothing allocated, changed or freed in metal-api", func() {
		metal := s.sandbox.Metal
		Expect(changes(metal)).To(BeEmpty())
		Expect(describeHoldings(metalsim.Holdings{Networks: metal.PrivateNetworks(), IPs: metal.IPs(), Machines: metal.Machines()})).
			To(ConsistOf(describeHoldings(recording.Holdings())))
	})

	It("keeps its machine objects, firewall objects and nodes, and gets no others", func(ctx SpecContext) {
		for kind, current := range map[string]client.ObjectList{
			"MachineClass": &machinev1alpha1.MachineClassList{}, "MachineDeployment": &machinev1alpha1.MachineDeploymentList{},
			"MachineSet": &machinev1alpha1.MachineSetList{}, "Machine": &machinev1alpha1.MachineList{},
			"FirewallDeployment": &firewallv2.FirewallDeploymentList{}, "FirewallSet": &firewallv2.FirewallSetList{}, "Firewall": &firewallv2.FirewallList{},
		} {
			Expect(describeAll(ctx, s.sandbox.Seed, client.InNamespace(s.Namespace), nameAndUID, current)).To(ConsistOf(recordedIdentities(recording, kind)))
		}
		Expect(describeAll(ctx, s.Client, &client.ListOptions{}, nameAndUID, &corev1.NodeList{})).To(ConsistOf(recordedIdentities(recording, "Node")))
	})

	// A roll starts some time after the write that asks for it, so these two specs look at what
	// machine-controller-manager and firewall-controller-manager compare.
	It("keeps the template of each pool, with its hash", func(ctx SpecContext) {
		for _, before := range recorded[machinev1alpha1.MachineDeployment](recording, "MachineDeployment") {
			after := inSeed[machinev1alpha1.MachineDeployment](ctx, s, before.Name)
			Expect(after.Spec.Template).To(BeComparableTo(before.Spec.Template))
			Expect(after.Spec).To(And(HaveField("Replicas", before.Spec.Replicas), HaveField("Strategy.Type", before.Spec.Strategy.Type)))
		}
	})

	It("keeps the size, image and networks of its firewall, and asks for no roll", func(ctx SpecContext) {
		before := recorded[firewallv2.FirewallSet](recording, "FirewallSet")[0]
		spec := before.Spec.Template.Spec
		Expect(s.firewallSpec(ctx)).To(And(HaveField("Size", spec.Size), HaveField("Image", spec.Image), HaveField("Networks", ConsistOf(spec.Networks))))
		Expect(inSeed[firewallv2.FirewallSet](ctx, s, before.Name).Annotations).NotTo(HaveKey(firewallv2.RollSetAnnotation))
	})

	It("can be deleted, and leaves only its owner's static IP", func(ctx SpecContext) {
		Expect(s.Delete(ctx)).To(Succeed())
		Expect(s.sandbox.Metal.Machines()).To(BeEmpty())
		Expect(s.networks()).To(BeEmpty())
		Eventually(s.ips).Should(Equal(map[string][]string{"198.19.0.10": {}}))
	})
})

func nameAndUID(object client.Object) string {
	return fmt.Sprint(object.GetName(), " ", object.GetUID())
}

func recordedIdentities(recording *released.Recording, kind string) (identities []string) {
	GinkgoHelper()
	for _, object := range recorded[metav1.PartialObjectMetadata](recording, kind) {
		identities = append(identities, nameAndUID(&object))
	}
	return identities
}
