package hardware

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	firewallapi "github.com/metal-stack/metal-go/api/client/firewall"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

var _ = Describe("A file in the folder of dead servers", func() {
	const clusterID, worker, firewall = "cluster", "node-a", "firewall-a"
	var (
		metal    *metalsim.Simulator
		deaths   *Deaths
		out      *strings.Builder
		machines *rack
		shoot    client.Client
		workerID string
	)
	touch := func(name string) {
		GinkgoHelper()
		Expect(os.WriteFile(filepath.Join(deaths.Dir, name), nil, 0o600)).To(Succeed())
		Expect(deaths.Sync()).To(Succeed())
	}
	remove := func(name string) {
		GinkgoHelper()
		Expect(os.Remove(filepath.Join(deaths.Dir, name))).To(Succeed())
		Expect(deaths.Sync()).To(Succeed())
	}
	liveliness := func(id string) string {
		GinkgoHelper()
		found, err := metal.Client().Machine().FindMachine(machine.NewFindMachineParams().WithID(id), nil)
		Expect(err).NotTo(HaveOccurred())
		return *found.Payload.Liveliness
	}
	readiness := func(ctx context.Context) (corev1.ConditionStatus, error) {
		node := &corev1.Node{}
		if err := machines.sync(ctx); err != nil {
			return "", err
		}
		if err := shoot.Get(ctx, client.ObjectKey{Name: worker}, node); err != nil {
			return "", err
		}
		return node.Status.Conditions[0].Status, nil
	}

	BeforeEach(func(ctx SpecContext) {
		var m *manifests.Manifests
		metal, m = startWithExample()
		m.Shoot.Spec.Networking.Nodes = new("10.0.4.0/22")
		Expect(Stock(metal, m)).To(Succeed())
		workerID = *allocateWorker(metal, m, worker, clusterID).ID
		gateway := allocateFirewall(metal, m, firewall, clusterID)

		out, shoot = &strings.Builder{}, fake.NewClientBuilder().Build()
		deaths = &Deaths{Metal: metal, Dir: GinkgoT().TempDir(), Out: out}
		machines = newRack(Options{
			Metal: metal, ClusterID: clusterID, Shoot: func() client.Client { return shoot },
			KubeletVersion: func(string) string { return "1.34.3" }, InPlaceImageVersion: func(string) string { return "" },
		})
		machines.firewalls[*gateway.Allocation.Allocationuuid] = workingFirewall()
		Eventually(ctx, readiness).Should(Equal(corev1.ConditionTrue))
	})

	It("makes a node's server die and its Node unready, until it is removed", func(ctx SpecContext) {
		touch(worker)
		Expect(liveliness(workerID)).To(Equal("Unknown"))
		Expect(readiness(ctx)).To(Equal(corev1.ConditionUnknown))

		remove(worker)
		Expect(liveliness(workerID)).To(Equal("Alive"))
		Expect(readiness(ctx)).To(Equal(corev1.ConditionTrue))
		Expect(out.String()).To(Equal("\nServer " + workerID + " has died.\n\nServer " + workerID + " is alive again.\n"))
	})

	DescribeTable("outlasts a power cycle", func(ctx SpecContext, file string, afterwards corev1.ConditionStatus) {
		touch(file)
		Expect(readiness(ctx)).To(Equal(corev1.ConditionUnknown))
		Expect(metal.Client().Machine().MachineCycle(machine.NewMachineCycleParams().WithID(workerID).WithBody(struct{}{}), nil)).Error().NotTo(HaveOccurred())
		metal.FinishJobs()
		Expect(deaths.Sync()).To(Succeed())
		Expect(readiness(ctx)).To(Equal(afterwards))
	},
		Entry("as a rule", worker, corev1.ConditionUnknown),
		Entry("unless the server only hangs", worker+".hung", corev1.ConditionTrue),
	)

	It("cuts the nodes off when it names their only firewall", func(ctx SpecContext) {
		touch(firewall)
		Expect(readiness(ctx)).To(Equal(corev1.ConditionUnknown))
		Expect(liveliness(workerID)).To(Equal("Alive"))

		remove(firewall)
		Expect(readiness(ctx)).To(Equal(corev1.ConditionTrue))
	})

	It("stays with a server that is freed, and can name a server by its ID", func() {
		touch(worker)
		Expect(metal.Client().Machine().FreeMachine(machine.NewFreeMachineParams().WithID(workerID), nil)).Error().NotTo(HaveOccurred())
		touch(workerID)
		remove(worker)
		Expect(liveliness(workerID)).To(Equal("Dead"))
		remove(workerID)
		Expect(liveliness(workerID)).To(Equal("Alive"))
	})

	It("is reported once if it names nothing", func() {
		touch("typo")
		Expect(deaths.Sync()).To(Succeed())
		remove("typo")
		Expect(out.String()).To(Equal("\nNo node, firewall or server is called \"typo\". Remove that file from " + deaths.Dir + ".\n"))
		Expect(metal.Machines()).To(HaveEach(HaveField("Liveliness", HaveValue(Equal("Alive")))))
	})
})

// workingFirewall forwards, and has no report due.
func workingFirewall() *firewallController {
	return &firewallController{forwards: true, next: time.Now().Add(time.Hour)}
}

func allocateWorker(metal *metalsim.Simulator, m *manifests.Manifests, name, clusterID string) *models.V1MachineResponse {
	GinkgoHelper()
	network, pool := metal.PrivateNetworks()[0], m.Shoot.Spec.Provider.Workers[0].Machine
	reply, err := metal.Client().Machine().AllocateMachine(machine.NewAllocateMachineParams().WithBody(&models.V1MachineAllocateRequest{
		Name: name, Hostname: name, Projectid: &network.Projectid, Partitionid: &network.Partitionid,
		Sizeid: &pool.Type, Imageid: new(imageID(m, pool.Image.Name, *pool.Image.Version)),
		UserData: "e30=", SSHPubKeys: []string{}, Tags: []string{tag.ClusterID + "=" + clusterID},
		Networks: []*models.V1MachineAllocationNetwork{{Networkid: network.ID, Autoacquire: new(true)}},
	}), nil)
	Expect(err).NotTo(HaveOccurred())
	return reply.Payload
}

func allocateFirewall(metal *metalsim.Simulator, m *manifests.Manifests, name, clusterID string) *models.V1FirewallResponse {
	GinkgoHelper()
	config, err := m.InfrastructureConfig()
	Expect(err).NotTo(HaveOccurred())
	reply, err := metal.Client().Firewall().AllocateFirewall(firewallapi.NewAllocateFirewallParams().WithBody(&models.V1FirewallCreateRequest{
		Name: name, Hostname: name, Projectid: &config.ProjectID, Partitionid: &config.PartitionID,
		Sizeid: &config.Firewall.Size, Imageid: &config.Firewall.Image, SSHPubKeys: []string{}, Tags: []string{tag.ClusterID + "=" + clusterID},
		Networks: []*models.V1MachineAllocationNetwork{
			{Networkid: metal.PrivateNetworks()[0].ID, Autoacquire: new(true)}, {Networkid: &config.Firewall.Networks[0], Autoacquire: new(true)},
		},
	}), nil)
	Expect(err).NotTo(HaveOccurred())
	return reply.Payload
}
