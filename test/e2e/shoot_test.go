package e2e_test

import (
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

const (
	clusterIDKey = "cluster.metal-stack.io/id"
	partition    = "partition-a"
	internet     = "internet"
)

// example loads the baseline example, or the one in the named folder, with a name and a project of its own.
func example(folder ...string) *sandbox.Manifests {
	GinkgoHelper()
	shootFile := examples + "shoot.yaml"
	if len(folder) > 0 {
		shootFile = examples + folder[0]
	}
	m, err := sandbox.LoadManifests(examples+"cloudprofile.yaml", examples+"credentials.yaml", examples+"controller-config.yaml", shootFile)
	Expect(err).NotTo(HaveOccurred())
	m.Shoot.Name = "s" + rand.String(6)
	Expect(m.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID = "project-" + m.Shoot.Name })).To(Succeed())
	return m
}

// small reduces the shoot to one pool with one node.
func small(m *sandbox.Manifests) *sandbox.Manifests {
	m.Shoot.Spec.Provider.Workers = m.Shoot.Spec.Provider.Workers[:1]
	m.Shoot.Spec.Provider.Workers[0].Minimum = 1
	return m
}

// testShoot is a shoot in a sandbox, with what the specs ask about it.
type testShoot struct {
	*sandbox.Shoot

	sandbox *sandbox.Sandbox
	project string
}

// newShoot stocks metal-api for the manifests and prepares the shoot. Nothing is reconciled yet.
func newShoot(ctx context.Context, in *sandbox.Sandbox, m *sandbox.Manifests) *testShoot {
	GinkgoHelper()
	Expect(in.Stock(m)).To(Succeed())
	config, err := m.InfrastructureConfig()
	Expect(err).NotTo(HaveOccurred())
	shoot, err := in.NewShoot(ctx, m)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(shoot.Abandon)
	return &testShoot{Shoot: shoot, sandbox: in, project: config.ProjectID}
}

func (s *testShoot) id() string         { return string(s.Object().UID) }
func (s *testShoot) clusterTag() string { return clusterIDKey + "=" + s.id() }
func (s *testShoot) egressTag() string  { return clusterIDKey + "/egress=" + s.id() }

// serviceTag marks the IP of the Service default/web.
func (s *testShoot) serviceTag() string {
	return clusterIDKey + "/namespace/service=" + s.id() + "/default/web"
}

func (s *testShoot) editInfrastructure(edit func(*metalv1alpha1.InfrastructureConfig)) {
	s.UpdateManifests(func(m *sandbox.Manifests) { Expect(m.EditInfrastructureConfig(edit)).To(Succeed()) })
}

func (s *testShoot) editControlPlane(edit func(*metalv1alpha1.ControlPlaneConfig)) {
	s.UpdateManifests(func(m *sandbox.Manifests) { Expect(m.EditControlPlaneConfig(edit)).To(Succeed()) })
}

// networks returns the private networks of the shoot's project.
func (s *testShoot) networks() []*models.V1NetworkResponse {
	return slices.DeleteFunc(s.sandbox.Metal.PrivateNetworks(), func(network *models.V1NetworkResponse) bool { return network.Projectid != s.project })
}

// machines returns the machines of the shoot's project that have the role "machine" or "firewall".
func (s *testShoot) machines(role string) []*models.V1MachineResponse {
	return slices.DeleteFunc(s.sandbox.Metal.Machines(), func(machine *models.V1MachineResponse) bool {
		return *machine.Allocation.Project != s.project || *machine.Allocation.Role != role
	})
}

// workerAllocations identifies the allocations of the workers. A machine's own ID may return with its disks wiped.
func (s *testShoot) workerAllocations() []string {
	var ids []string
	for _, machine := range s.machines("machine") {
		ids = append(ids, *machine.Allocation.Allocationuuid)
	}
	return ids
}

func (s *testShoot) ips() map[string][]string { return fixture.TagsByIP(s.sandbox.Metal, s.project) }

func (s *testShoot) allocateIP(ipType string, tags ...string) string {
	GinkgoHelper()
	return fixture.AllocateIP(s.sandbox.Metal, s.project, internet, ipType, tags...)
}

func (s *testShoot) expectNothingLeft() {
	GinkgoHelper()
	Expect(s.machines("machine")).To(BeEmpty())
	Expect(s.machines("firewall")).To(BeEmpty())
	Expect(s.networks()).To(BeEmpty())
	Eventually(s.ips).Should(BeEmpty())
}

func (s *testShoot) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}

// inSeed reads an object of the shoot's namespace in the seed.
func inSeed[T any, P objectPointer[T]](ctx context.Context, s *testShoot, name string) P {
	GinkgoHelper()
	return read[T, P](ctx, s.sandbox.Seed, s.key(name))
}

type objectPointer[T any] interface {
	*T
	client.Object
}

func read[T any, P objectPointer[T]](ctx context.Context, reader client.Reader, key client.ObjectKey) P {
	GinkgoHelper()
	return kube.Read[T, P](ctx, reader, key.Namespace, key.Name)
}

func list[L client.ObjectList](ctx context.Context, reader client.Reader, into L, options ...client.ListOption) L {
	GinkgoHelper()
	Expect(reader.List(ctx, into, options...)).To(Succeed())
	return into
}

// lastError polls the last error of the shoot's extension resource of one kind.
func lastError[T any, P interface {
	*T
	extensionsv1alpha1.Object
}](s *testShoot) func(context.Context) (*gardencorev1beta1.LastError, error) {
	return func(ctx context.Context) (*gardencorev1beta1.LastError, error) {
		object := P(new(T))
		err := s.sandbox.Seed.Get(ctx, s.key(s.Name), object)
		return object.GetExtensionStatus().GetLastError(), err
	}
}

func report(code gardencorev1beta1.ErrorCode, message string) types.GomegaMatcher {
	return And(Not(BeNil()), HaveField("Codes", ConsistOf(code)), HaveField("Description", ContainSubstring(message)))
}

// inBackground runs a flow that is expected to stall. The returned function waits for its result.
func inBackground(ctx context.Context, flow func(context.Context) error) (wait func() error) {
	result := make(chan error, 1)
	go func() { result <- flow(ctx) }()
	return func() error { return <-result }
}

// retried repeats a flow as gardenlet does, since the first attempt may still see the error of an earlier one.
func retried(flow func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) { return flow(ctx) == nil, nil })
	}
}

// inject disturbs the shared simulator until the spec ends, or until the returned function is called.
func inject(operation metalsim.Operation, times int, effect metalsim.Effect) (remove func()) {
	remove = landscape.Metal.Inject(metalsim.Fault{Operation: operation, Times: times, Effect: effect})
	DeferCleanup(remove)
	return remove
}

// changes returns the calls since ResetCalls that allocated, changed or freed something.
func changes(sim *metalsim.Simulator) []metalsim.Operation { return changesIn(sim.Calls()) }

func changesIn(calls []metalsim.Call) []metalsim.Operation {
	var operations []metalsim.Operation
	for _, call := range calls {
		switch call.Operation {
		case metalsim.AllocateNetwork, metalsim.FreeNetwork, metalsim.UpdateIP, metalsim.FreeIP,
			metalsim.AllocateMachine, metalsim.AllocateFirewall, metalsim.FreeMachine:
			operations = append(operations, call.Operation)
		}
	}
	return operations
}
