package controlplane_test

import (
	"context"
	"slices"
	"testing"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionscontrolplane "github.com/gardener/gardener/extensions/pkg/controller/controlplane"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/recorder"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/rsakeys"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

const (
	seedResource    = genericactuator.ControlPlaneSeedChartResourceName
	shootResource   = genericactuator.ControlPlaneShootChartResourceName
	storageResource = genericactuator.StorageClassesChartResourceName
)

var (
	// Each spec has its own namespace in the seed, and leaves the shoot's API server empty.
	seed, inShoot   apiserver.Server
	shootKubeconfig []byte
	example         *manifests.Manifests
)

func TestControlPlane(t *testing.T) {
	logf.SetLogger(logr.Discard())
	fakeseed.WaitByTurns()
	RegisterFailHandler(Fail)
	RunSpecs(t, "ControlPlane controller")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	Expect(rsakeys.ReuseOne(rsakeys.Small)).To(Succeed())
	metalCRDs, err := apiserver.MetalCRDs()
	Expect(err).NotTo(HaveOccurred())
	seed = apiserver.Start(ctx, metalCRDs, apiserver.Gardener(ctx, "extensions.gardener.cloud_clusters", "extensions.gardener.cloud_controlplanes",
		"extensions.gardener.cloud_infrastructures", "extensions.gardener.cloud_dnsrecords", "resources.gardener.cloud_*"))
	Expect(fakeseed.PrepareSeed(ctx, seed, "seed")).To(Succeed())

	var snapshots apiserver.CRDs
	for _, crd := range crds.Snapshots() {
		snapshots = append(snapshots, crd.DeepCopy())
	}
	inShoot = apiserver.Start(ctx, snapshots)
	user, err := inShoot.Environment.AddUser(envtest.User{Name: "gardener", Groups: []string{"system:masters"}}, nil)
	Expect(err).NotTo(HaveOccurred())
	shootKubeconfig, err = user.KubeConfig()
	Expect(err).NotTo(HaveOccurred())
	example, err = fakeseed.Example()
	Expect(err).NotTo(HaveOccurred())
})

// seedManager gives the actuator a client without a cache.
type seedManager struct {
	manager.Manager
	events *events.FakeRecorder
}

func (seedManager) GetClient() client.Client                         { return seed.Client }
func (seedManager) GetScheme() *runtime.Scheme                       { return seed.Scheme() }
func (seedManager) GetConfig() *rest.Config                          { return seed.Environment.Config }
func (m seedManager) GetEventRecorder(string) recorder.EventRecorder { return m.events }

// testShoot is a baseline shoot whose firewall reaches a Duros with the classes silver, gold and sealed.
type testShoot struct {
	*fakeseed.Gardenlet

	metal    *metalsim.Simulator
	options  controlplane.Options
	actuator extensionscontrolplane.Actuator
	events   chan string
	// onWait runs whenever the actuator waits for the resource manager.
	onWait func(context.Context)
}

func newShoot(ctx context.Context) *testShoot {
	GinkgoHelper()
	s := &testShoot{Gardenlet: fakeseed.NewGardenlet(example, "shoot--dev--"+rand.String(6)), metal: fixture.StartOtherMetal(), events: make(chan string, 100)}
	s.onWait = s.applyResources
	s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
		config.Firewall.Networks = append(config.Firewall.Networks, "partition-storage")
	})
	Expect(hardware.Stock(s.metal, s.Manifests)).To(Succeed())
	Expect(s.Redirect(s.metal.URL())).To(Succeed())
	s.Shoot.Spec.Networking.Nodes = new("10.0.0.0/22")
	Expect(s.BeginCreation(ctx, seed)).To(Succeed())
	Expect(s.Client.Create(ctx, &corev1.Secret{ObjectMeta: named("gardener-internal"), Data: map[string][]byte{"kubeconfig": shootKubeconfig}})).To(Succeed())
	DeferCleanup(func(ctx SpecContext) { Expect(inShoot.DeleteAllOf(ctx, &storagev1.StorageClass{})).To(Succeed()) })

	config := s.ControllerConfiguration
	config.Storage.Duros = configv1alpha1.DurosConfiguration{Enabled: true, PartitionConfig: map[string]configv1alpha1.DurosPartitionConfiguration{fixture.Partition: {
		Endpoints: []string{"198.51.100.10:4420"},
		StorageClasses: []configv1alpha1.DurosStorageClass{
			{Name: "silver", ReplicaCount: 2}, {Name: "gold", ReplicaCount: 3}, {Name: "sealed", ReplicaCount: 3, Encryption: true},
		},
	}}}
	vector, err := images.Load("", "")
	Expect(err).NotTo(HaveOccurred())
	s.options = controlplane.Options{Config: config, Images: vector, Metal: metal.NewConnector(metal.DefaultTimeout)}
	s.actuator, err = controlplane.NewActuator(seedManager{events: &events.FakeRecorder{Events: s.events}}, s.options)
	Expect(err).NotTo(HaveOccurred())
	return s
}

func (s *testShoot) editInfrastructure(edit func(*metalv1alpha1.InfrastructureConfig)) {
	GinkgoHelper()
	Expect(s.EditInfrastructureConfig(edit)).To(Succeed())
}

func (s *testShoot) edit(edit func(*metalv1alpha1.ControlPlaneConfig)) {
	GinkgoHelper()
	Expect(s.EditControlPlaneConfig(edit)).To(Succeed())
}

// arguments brings the edits to the seed, and reads what Gardener's reconciler passes to an actuator.
func (s *testShoot) arguments(ctx context.Context) (context.Context, logr.Logger, *extensionsv1alpha1.ControlPlane, *extensionscontroller.Cluster) {
	GinkgoHelper()
	Expect(s.SyncCluster(ctx)).To(Succeed())
	Expect(s.DeployControlPlane(ctx)).To(Succeed())
	cluster, err := extensionscontroller.GetCluster(ctx, seed, s.Namespace)
	Expect(err).NotTo(HaveOccurred())
	return fakeseed.WithPause(ctx, s.onWait), logr.Discard(), kube.Read[extensionsv1alpha1.ControlPlane](ctx, s.Client, s.Namespace, s.Shoot.Name), cluster
}

// try reconciles once.
func (s *testShoot) try(ctx context.Context) error {
	GinkgoHelper()
	_, err := s.actuator.Reconcile(s.arguments(ctx))
	return err
}

// reconcile expects success, and lets the resource manager apply the result.
func (s *testShoot) reconcile(ctx context.Context) {
	GinkgoHelper()
	Expect(s.try(ctx)).To(Succeed())
	s.applyResources(ctx)
}

func (s *testShoot) reconfigure(ctx context.Context, edit func(*metalv1alpha1.ControlPlaneConfig)) {
	GinkgoHelper()
	s.edit(edit)
	s.reconcile(ctx)
}

func (s *testShoot) hibernate() {
	s.Shoot.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: new(true)}
}

// deployed returns what one of the ControlPlane's ManagedResources holds.
func (s *testShoot) deployed(ctx context.Context, name string) []client.Object {
	GinkgoHelper()
	objects, err := managedresources.GetObjects(ctx, seed, s.Namespace, name)
	Expect(err).NotTo(HaveOccurred())
	return objects
}

func (s *testShoot) deploys(ctx context.Context, resource, name string) bool {
	GinkgoHelper()
	return slices.ContainsFunc(s.deployed(ctx, resource), func(object client.Object) bool { return object.GetName() == name })
}

func (s *testShoot) cloudControllerEnv(ctx context.Context) []corev1.EnvVar {
	GinkgoHelper()
	return kube.Read[appsv1.Deployment](ctx, s.Client, s.Namespace, "cloud-controller-manager").Spec.Template.Spec.Containers[0].Env
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
