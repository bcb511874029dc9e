package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionssecretsmanager "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	"github.com/go-logr/logr"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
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
	userDataSecret   = "user-data"
)

func (r *run) fill(ctx context.Context) error {
	// Making the keys would take hours. They are of Gardener's size, since each reconcile parses them.
	key, err := rsa.GenerateKey(rand.Reader, 3072)
	if err != nil {
		return err
	}
	secretsutils.GenerateKey = func(io.Reader, int) (*rsa.PrivateKey, error) { return key, nil }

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
	r.shoots = make([]string, r.Shoots)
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
	r.shoots[number] = s.Namespace
	if number == 0 {
		if err := s.ReconcileOperatingSystemConfigs(ctx); err != nil {
			return err
		}
	}
	if err := r.addProviderSecrets(ctx, s.Namespace); err != nil {
		return err
	}
	objects, err := r.gardenersObjects(s.Namespace, s.Object())
	if err != nil {
		return err
	}
	if err := seed.Create(ctx, r.seed.Client, objects...); err != nil {
		return err
	}
	for _, name := range []string{cloudcontroller.Name, firewallmanager.Name, v1beta1constants.DeploymentNameMachineControllerManager} {
		if err := r.addReadyDeployment(ctx, s.Namespace, name); err != nil {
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

// gardenersObjects have no extension resources among them yet.
func (r *run) gardenersObjects(namespace string, shoot *gardencorev1beta1.Shoot) ([]client.Object, error) {
	kubeconfig, err := r.shootKubeconfig(namespace)
	if err != nil {
		return nil, err
	}
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }
	objects := []client.Object{
		&corev1.Secret{ObjectMeta: named(v1beta1constants.SecretNameGardenerInternal), Data: map[string][]byte{secretsutils.DataKeyKubeconfig: kubeconfig}},
		&corev1.Secret{ObjectMeta: named(userDataSecret), Data: map[string][]byte{userDataSecret: bytes.Repeat([]byte("u"), 8<<10)}},
		&extensionsv1alpha1.DNSRecord{ObjectMeta: named(shootName + "-" + v1beta1constants.DNSRecordExternalName), Spec: extensionsv1alpha1.DNSRecordSpec{
			Name: "api." + *shoot.Spec.DNS.Domain, RecordType: extensionsv1alpha1.DNSRecordTypeA, Values: []string{"192.0.2.10"},
		}},
		&admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: firewallmanager.WebhookConfigurationName(namespace)}},
	}
	for i := range otherSecrets {
		objects = append(objects, &corev1.Secret{ObjectMeta: named(fmt.Sprint("other-", i)), Data: map[string][]byte{"data": bytes.Repeat([]byte("s"), otherSecretBytes)}})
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

// create lets the provider do each shoot's first reconcile, with more workers than it has afterwards.
func (r *run) create(ctx context.Context) error {
	if err := r.provider.start(ctx, r.seed, "--infrastructure-max-concurrent-reconciles=10", "--controlplane-max-concurrent-reconciles=50",
		"--worker-max-concurrent-reconciles=100", "--disable-controllers=healthcheck", "--leader-election=false"); err != nil {
		return err
	}
	defer r.provider.stop()
	defer steps.Background(func(ctx context.Context) { steps.Loop(ctx, r.seed.Options.Log, r.standIn) })()

	for _, kind := range []extensionKind{infrastructures, controlPlanes, workers} {
		if err := forEach(ctx, r.shoots, func(ctx context.Context, namespace string) error {
			object, err := r.extensionResource(kind, namespace)
			if err != nil {
				return err
			}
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

func (r *run) extensionResource(kind extensionKind, namespace string) (client.Object, error) {
	shoot := r.example.Shoot
	meta := metav1.ObjectMeta{Namespace: namespace, Name: shootName, Annotations: map[string]string{v1beta1constants.GardenerOperation: v1beta1constants.GardenerOperationReconcile}}
	credentials := corev1.SecretReference{Namespace: namespace, Name: v1beta1constants.SecretNameCloudProvider}
	spec := extensionsv1alpha1.DefaultSpec{Type: metalv1alpha1.ProviderType}
	switch kind {
	case infrastructures:
		spec.ProviderConfig = shoot.Spec.Provider.InfrastructureConfig.DeepCopy()
		return &extensionsv1alpha1.Infrastructure{ObjectMeta: meta, Spec: extensionsv1alpha1.InfrastructureSpec{DefaultSpec: spec, Region: shoot.Spec.Region, SecretRef: credentials}}, nil
	case controlPlanes:
		spec.ProviderConfig = shoot.Spec.Provider.ControlPlaneConfig.DeepCopy()
		return &extensionsv1alpha1.ControlPlane{ObjectMeta: meta, Spec: extensionsv1alpha1.ControlPlaneSpec{DefaultSpec: spec, Region: shoot.Spec.Region, SecretRef: credentials}}, nil
	}
	w := &extensionsv1alpha1.Worker{ObjectMeta: meta, Spec: extensionsv1alpha1.WorkerSpec{DefaultSpec: spec, Region: shoot.Spec.Region, SecretRef: credentials}}
	for _, worker := range shoot.DeepCopy().Spec.Provider.Workers {
		pool, err := impact.WorkerPool(shoot.DeepCopy(), worker)
		if err != nil {
			return nil, err
		}
		pool.Minimum, pool.Maximum, pool.MaxSurge = worker.Minimum, worker.Maximum, *worker.MaxSurge
		pool.UserDataSecretRef = corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: userDataSecret}, Key: userDataSecret}
		w.Spec.Pools = append(w.Spec.Pools, pool)
	}
	return w, nil
}
