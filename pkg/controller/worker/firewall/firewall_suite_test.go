package firewall_test

import (
	"context"
	"testing"
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/egress"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/seedaccess"
	workerfirewall "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/shootenv"
)

func TestFirewalls(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The Worker's firewalls")
}

var seed *shootenv.Seed

var _ = BeforeSuite(func(ctx SpecContext) { seed = shootenv.StartSeed(ctx) })

const (
	olderImage = "firewall-ubuntu-3.0.20260601"
	noMachine  = "no machine available"
)

// testShoot calls the package as the Worker's actuator does.
type testShoot struct {
	*shootenv.Env
	garden client.Client
}

func newShoot(ctx context.Context) *testShoot {
	GinkgoHelper()
	return &testShoot{Env: seed.NewShoot(ctx)}
}

// newRunningShoot has a ready firewall, and no calls of metal-api on record.
func newRunningShoot(ctx context.Context) *testShoot {
	GinkgoHelper()
	s := newShoot(ctx)
	Expect(s.reconcile(ctx)).To(Succeed())
	s.Settle(ctx)
	s.Metal.ResetCalls()
	return s
}

func (s *testShoot) firewalls(ctx context.Context) *workerfirewall.Firewalls {
	GinkgoHelper()
	worker, cluster := s.Resources(ctx)
	return &workerfirewall.Firewalls{
		Seed: s.Seed, Live: s.Seed, Events: events.For(s.Recorder, worker), Worker: worker, Cluster: cluster,
		Access: seedaccess.Renewer{Seed: s.Seed, Live: s.Seed, Recorder: s.Recorder},
		Egress: egress.Publisher{Seed: s.Seed, Live: s.Seed, Garden: s.garden},
	}
}

func (s *testShoot) connect(ctx context.Context, f *workerfirewall.Firewalls) (*shoot.Shoot, *metal.Client) {
	GinkgoHelper()
	resolved, err := shoot.FromCluster(f.Cluster)
	Expect(err).NotTo(HaveOccurred())
	api, err := resolved.Connect(ctx, s.Seed, s.Connector, f.Worker.Spec.SecretRef)
	Expect(err).NotTo(HaveOccurred())
	return resolved, api
}

// reconcile runs Reconcile and Settle.
func (s *testShoot) reconcile(ctx context.Context) error {
	GinkgoHelper()
	f := s.firewalls(ctx)
	resolved, api := s.connect(ctx, f)
	if err := f.Reconcile(s.WithTurns(ctx), api, firewall.Values{Shoot: resolved, NodeNetworkID: s.NodeNetworkID}); err != nil {
		return err
	}
	return f.Settle(s.WithTurns(ctx))
}

func (s *testShoot) delete(ctx context.Context) error {
	GinkgoHelper()
	f := s.firewalls(ctx)
	resolved, api := s.connect(ctx, f)
	return f.Delete(s.WithTurns(ctx), resolved, api)
}

func (s *testShoot) migrate(ctx context.Context) {
	GinkgoHelper()
	Expect(s.firewalls(ctx).Migrate(s.WithTurns(ctx))).To(Succeed())
}

// move migrates the shoot, and prepares its restoration.
func (s *testShoot) move(ctx context.Context) {
	GinkgoHelper()
	Expect(s.BeginMigration(ctx)).To(Succeed())
	s.migrate(ctx)
	s.MoveToNextSeed(ctx)
}

// allocateFirewall puts a firewall into the node network that no Firewall stands for.
func (s *testShoot) allocateFirewall(name, tag string) {
	GinkgoHelper()
	config, err := s.InfrastructureConfig()
	Expect(err).NotTo(HaveOccurred())
	Expect(fakeseed.AllocateFirewall(s.Metal, name, firewallv2.FirewallSpec{
		Project: config.ProjectID, Partition: config.PartitionID, Size: config.Firewall.Size, Image: config.Firewall.Image,
		Networks: append(config.Firewall.Networks, s.NodeNetworkID),
	}, tag)).To(Succeed())
	s.Metal.ResetCalls()
}

func (s *testShoot) requestImageUpdate(ago time.Duration) {
	s.Shoot.Annotations[metalv1alpha1.AnnotationUpdateFirewallImage] = time.Now().Add(-ago).Format(time.RFC3339)
}

func (s *testShoot) publishImage(id string) {
	GinkgoHelper()
	Expect(s.Metal.AddImage(metalsim.Image{ID: id, Features: []string{metalsim.FeatureFirewall}})).To(Succeed())
}

func (s *testShoot) expectNoObjects(ctx context.Context) {
	GinkgoHelper()
	Expect(s.FirewallDeployment(ctx)).To(BeNil())
	Expect(s.FirewallSets(ctx)).To(BeEmpty())
	Expect(s.Firewalls(ctx)).To(BeEmpty())
}

func haveImage(id string) OmegaMatcher {
	return HaveField("Allocation.Image.ID", HaveValue(Equal(id)))
}
