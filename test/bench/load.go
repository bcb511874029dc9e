package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionssecretsmanager "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/rsakeys"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/gardenlet"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// The load.
const (
	otherNetworks    = 2000
	otherSecrets     = 40
	otherSecretBytes = 4 << 10
	partition        = "partition-a"
	shootName        = "bench"
	// otherTokens of the other Secrets are access secrets, which the provider lists along with its own.
	otherTokens = 15
	// userDataBytes is about the size of real user data, with its certificates and tokens.
	userDataBytes = 8 << 10
)

func (r *run) fill(ctx context.Context) error {
	// Making the keys would take hours. They are of Gardener's size, since each reconcile parses them.
	if err := rsakeys.ReuseOne(3072); err != nil {
		return err
	}
	if err := r.fillMetal(); err != nil {
		return err
	}
	if err := r.fillCommonShoot(ctx); err != nil {
		return err
	}
	numbers := make([]int, r.Shoots)
	for i := range numbers {
		numbers[i] = i
	}
	r.shoots, r.fakes = make([]string, r.Shoots), map[string]fakes{}
	return forEach(ctx, numbers, r.addShoot)
}

func (r *run) fillMetal() error {
	// A /9 has room for 8,192 networks.
	if err := errors.Join(r.metal.AddPartition(metalsim.Partition{ID: partition, IPv4Prefix: "10.0.0.0/9"}), r.example.Complete(), hardware.Stock(r.metal, r.example)); err != nil {
		return err
	}
	r.metal.AddProject(metalsim.Project{ID: "others"})
	for i := range otherNetworks {
		if err := r.metal.AddNetwork(metalsim.Network{ID: fmt.Sprint("other-", i), PartitionID: partition, ProjectID: "others", Private: true}); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) addShoot(ctx context.Context, number int) error {
	m := r.example.DeepCopy()
	m.Shoot.Name, m.Shoot.Namespace, m.Shoot.UID = shootName, fmt.Sprintf("garden-p%04d", number), ""
	s, err := gardenlet.NewShoot(ctx, r.seed, r.metal, m)
	if err != nil {
		return err
	}
	g := &fakeseed.Gardenlet{Manifests: s.Manifests(), Namespace: s.Namespace}
	r.mutex.Lock()
	r.shoots[number] = s.Namespace
	r.fakes[s.Namespace] = fakes{gardenlet: g, controllers: fakeseed.NewControllers(r.seed.Client, s.Namespace, fakeseed.Options{
		FirewallUserData: strings.Repeat("u", userDataBytes),
	})}
	r.mutex.Unlock()
	if number == 0 {
		if err := s.ReconcileOperatingSystemConfigs(ctx); err != nil {
			return err
		}
	}
	if err := r.addProviderSecrets(ctx, s.Namespace); err != nil {
		return err
	}
	objects, err := r.gardenersObjects(g)
	if err != nil {
		return err
	}
	if err := seed.Create(ctx, r.seed.Client, objects...); err != nil {
		return err
	}
	for _, name := range []string{cloudcontroller.Name, v1beta1constants.DeploymentNameMachineControllerManager} {
		if err := fakeseed.CreateReadyDeployment(ctx, r.seed.Client, s.Namespace, name, 1); err != nil {
			return err
		}
	}
	return nil
}

// addProviderSecrets does what the first reconcile of a ControlPlane would.
func (r *run) addProviderSecrets(ctx context.Context, namespace string) error {
	cluster, err := extensionscontroller.GetCluster(ctx, r.seed.Client, namespace)
	if err != nil {
		return err
	}
	configs := controlplane.SecretConfigs(namespace)
	manager, err := extensionssecretsmanager.SecretsManagerForCluster(ctx, logr.Discard(), clock.RealClock{}, r.seed.Client, cluster, metalv1alpha1.ExtensionName+"-controlplane", configs)
	if err != nil {
		return err
	}
	_, err = extensionssecretsmanager.GenerateAllSecrets(ctx, manager, configs)
	return err
}

// gardenersObjects returns what Gardener has put into the namespace before the provider's first reconcile.
func (r *run) gardenersObjects(g *fakeseed.Gardenlet) ([]client.Object, error) {
	namespace := g.Namespace
	kubeconfig, err := r.shootKubeconfig(namespace)
	if err != nil {
		return nil, err
	}
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }
	objects := []client.Object{
		&corev1.Secret{ObjectMeta: named(v1beta1constants.SecretNameGardenerInternal), Data: map[string][]byte{secretsutils.DataKeyKubeconfig: kubeconfig}},
		&corev1.Secret{ObjectMeta: named(fakeseed.UserDataSecret), Data: map[string][]byte{fakeseed.UserDataSecret: bytes.Repeat([]byte("u"), userDataBytes)}},
		g.DNSRecord(),
	}
	for i := range otherSecrets {
		secret := &corev1.Secret{ObjectMeta: named(fmt.Sprint("other-", i)), Data: map[string][]byte{"data": bytes.Repeat([]byte("s"), otherSecretBytes)}}
		if i < otherTokens {
			secret.Labels = map[string]string{resourcesv1alpha1.ResourceManagerPurpose: resourcesv1alpha1.LabelPurposeTokenRequest}
		}
		objects = append(objects, secret)
	}
	return objects, nil
}

// shootKubeconfig leads to the seed. Its CA file differs by a comment, or client-go would share one connection among all shoots.
func (r *run) shootKubeconfig(namespace string) ([]byte, error) {
	config, err := clientcmd.LoadFromFile(r.seed.Kubeconfig)
	if err != nil {
		return nil, err
	}
	for _, cluster := range config.Clusters {
		cluster.CertificateAuthorityData = fmt.Appendln(cluster.CertificateAuthorityData, "#", namespace)
	}
	return clientcmd.Write(*config)
}

// create lets the provider do each shoot's first reconcile, with more concurrency than it has afterwards.
func (r *run) create(ctx context.Context) error {
	if err := r.provider.start(ctx, r.seed, creatingConfiguration, "--infrastructure-max-concurrent-reconciles=10", "--controlplane-max-concurrent-reconciles=50",
		"--worker-max-concurrent-reconciles=100", "--disable-controllers=healthcheck", "--leader-election=false"); err != nil {
		return err
	}
	defer r.provider.stop()
	defer steps.Background(func(ctx context.Context) { steps.Loop(ctx, r.seed.Options.Log, r.settleFakes) })()

	for _, kind := range []extensionKind{infrastructures, controlPlanes, workers} {
		if err := forEach(ctx, r.shoots, func(ctx context.Context, namespace string) error {
			object, err := extensionResource(r.fakes[namespace].gardenlet, kind)
			if err != nil {
				return err
			}
			object.SetAnnotations(map[string]string{v1beta1constants.GardenerOperation: v1beta1constants.GardenerOperationReconcile})
			return r.seed.Client.Create(ctx, object)
		}); err != nil {
			return err
		}
		if err := r.waitForSuccess(ctx, kind, r.shoots); err != nil {
			return err
		}
	}
	return nil
}

func extensionResource(g *fakeseed.Gardenlet, kind extensionKind) (client.Object, error) {
	switch kind {
	case infrastructures:
		return g.Infrastructure(), nil
	case controlPlanes:
		return g.ControlPlane(), nil
	default:
		return g.Worker()
	}
}
