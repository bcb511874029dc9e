package machinedriver_test

import (
	"context"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	"github.com/metal-stack/metal-go/api/client/firewall"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

const (
	namespace = fixture.Namespace

	ourTag       = "cluster.metal-stack.io/id=" + fixture.ClusterID
	neighbourTag = "cluster.metal-stack.io/id=neighbour"

	creationTimeout = 20 * time.Minute
)

// setUp renews these for each spec.
var (
	sim *metalsim.Simulator
	// cluster is both the seed and the shoot.
	cluster client.Client
	subject *machinedriver.Driver
	spec    machineclass.ProviderSpec
	// secret is the class's own, merged with the credentials.
	secret *corev1.Secret
	node   *machinev1alpha1.Machine
)

func setUp(ctx SpecContext) {
	sim, cluster = fixture.StartMetal(), inmemory.Client()
	subject = newDriver(&events.FakeRecorder{})
	spec = machineclass.ProviderSpec{
		Partition: fixture.Partition, Project: fixture.Project, Size: fixture.Size, Image: fixture.Image, Network: fixture.NodeNetwork,
		Tags: []string{ourTag, driverTag(), "pool=default"},
	}
	secret = &corev1.Secret{Data: fixture.Credentials()}
	secret.Data["metalAPIURL"], secret.Data["userData"] = []byte(sim.URL()), []byte("the user data")
	node = &machinev1alpha1.Machine{ObjectMeta: named("node-1")}

	Expect(cluster.Create(ctx, classSecret(sim.URL()))).To(Succeed())
}

func newDriver(recorder events.EventRecorder) *machinedriver.Driver {
	return machinedriver.New(metal.NewConnector(metal.DefaultTimeout), recorder, cluster, cluster, machinedriver.Options{CreationTimeout: creationTimeout, Nodes: cluster})
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

// driverTag is on all that our driver or the stock one allocates.
func driverTag() string { return "kubernetes.io/cluster=" + namespace }

func providerID(id string) string { return "metal:///" + fixture.Partition + "/" + id }

// haveCode reads the code as machine-controller-manager does, from the error's text.
func haveCode(code codes.Code) types.GomegaMatcher {
	return WithTransform(func(err error) string {
		decoded, _ := status.FromError(err)
		return decoded.Code().String()
	}, Equal(code.String()))
}

func classSecret(endpoint string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named("default"), Data: map[string][]byte{"metalAPIURL": []byte(endpoint)}}
}

func class() *machinev1alpha1.MachineClass {
	return &machinev1alpha1.MachineClass{
		ObjectMeta: named("default"), Provider: "metal", ProviderSpec: *fixture.Raw(spec),
		SecretRef:            &corev1.SecretReference{Namespace: namespace, Name: "default"},
		CredentialsSecretRef: &corev1.SecretReference{Namespace: namespace, Name: "cloudprovider"},
	}
}

// create asks for a Machine that has just been made.
func create(ctx context.Context) (*driver.CreateMachineResponse, error) {
	node.CreationTimestamp = metav1.Now()
	return subject.CreateMachine(ctx, &driver.CreateMachineRequest{Machine: node, MachineClass: class(), Secret: secret})
}

func get(ctx context.Context) (*driver.GetMachineStatusResponse, error) {
	return subject.GetMachineStatus(ctx, &driver.GetMachineStatusRequest{Machine: node, MachineClass: class(), Secret: secret})
}

func remove(ctx context.Context) error {
	_, err := subject.DeleteMachine(ctx, &driver.DeleteMachineRequest{Machine: node, MachineClass: class(), Secret: secret})
	return err
}

func list(ctx context.Context) (*driver.ListMachinesResponse, error) {
	return subject.ListMachines(ctx, &driver.ListMachinesRequest{MachineClass: class(), Secret: secret})
}

// allocate acts as another driver. An empty id takes any machine.
func allocate(id, name, clusterTag string) string {
	GinkgoHelper()
	return allocateTagged(id, name, clusterTag, driverTag())
}

func allocateTagged(id, name string, tags ...string) string {
	GinkgoHelper()
	reply, err := sim.Client().Machine().AllocateMachine(machine.NewAllocateMachineParams().WithBody(&models.V1MachineAllocateRequest{
		UUID: id, Name: name, Tags: tags,
		Projectid: new(fixture.Project), Partitionid: new(fixture.Partition), Sizeid: new(fixture.Size), Imageid: new(fixture.Image),
		Networks: []*models.V1MachineAllocationNetwork{{Networkid: new(fixture.NodeNetwork)}},
	}), nil)
	Expect(err).NotTo(HaveOccurred())
	return *reply.Payload.ID
}

func allocateFirewall(name string) string {
	GinkgoHelper()
	reply, err := sim.Client().Firewall().AllocateFirewall(firewall.NewAllocateFirewallParams().WithBody(&models.V1FirewallCreateRequest{
		Name: name, Tags: []string{ourTag, driverTag()},
		Projectid: new(fixture.Project), Partitionid: new(fixture.Partition), Sizeid: new(fixture.Size), Imageid: new(fixture.FirewallImage),
		Networks: []*models.V1MachineAllocationNetwork{{Networkid: new(fixture.NodeNetwork)}, {Networkid: new(fixture.Internet)}},
	}), nil)
	Expect(err).NotTo(HaveOccurred())
	return *reply.Payload.ID
}

func free(id string) {
	GinkgoHelper()
	Expect(sim.Client().Machine().FreeMachine(machine.NewFreeMachineParams().WithID(id), nil)).Error().NotTo(HaveOccurred())
}

func allocatedIDs() []string {
	var ids []string
	for _, allocated := range sim.Machines() {
		ids = append(ids, *allocated.ID)
	}
	return ids
}
