package plan

import (
	"cmp"
	"errors"
	"net/netip"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/storage"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// The placeholders for what only a cluster or metal-api knows.
const (
	unknownUID             = "<shoot UID>"
	unknownProject         = "<project>"
	unknownDomain          = "<shoot domain>"
	unknownNodeNetwork     = "<node network ID>"
	unknownExternalNetwork = "<default external network>"
	unknownSeedAPI         = "<seed API URL>"
	unknownSSHKey          = "<SSH public key>"
	unknownChecksum        = "<checksum>"
	unknownSuffix          = "-<hash>"
	withheld               = "<secret>"
)

// The components take addresses parsed. These reserved ones stand in until the objects are printed.
const (
	reservedNodeCIDR  = "240.0.0.0/22"
	reservedAPIServer = "240.0.4.1"
)

var errOffline = errors.New("metal-api is not asked")

// offline is the provider without its seed.
type offline struct {
	config *configv1alpha1.ControllerConfiguration
	images images.Vector
	pull   workload.Pull
}

func newOffline(config *configv1alpha1.ControllerConfiguration) (o offline, err error) {
	o.config = cmp.Or(config, &configv1alpha1.ControllerConfiguration{})
	if o.images, err = images.Load("", ""); err != nil {
		return o, err
	}
	o.pull, err = workload.PullFrom(o.config)
	return o, err
}

// prepare gathers what the controllers would, and finds the mistakes that they would.
func (o offline) prepare(cluster *extensionscontroller.Cluster) (*objects, error) {
	completeCluster(cluster)
	s, err := shoot.FromCluster(cluster)
	if err != nil {
		return nil, err
	}
	// Admission has passed a retired controller version only if it runs already.
	firewall.AssumeRunning(s)
	values := controlplane.Values{
		Shoot: s, Pull: o.pull, NetworkPolicies: o.config.NetworkPolicies, SeedAPIURL: unknownSeedAPI, DurosSystem: o.durosSystem(s),
	}
	values.Classes = storage.Choose(s.ControlPlane, values.DurosSystem.StorageClasses)
	if s.SSHAccess {
		values.SSHKey = controlplane.SSHKey{SecretName: v1beta1constants.SecretNameSSHKeyPair + unknownSuffix, PublicKey: unknownSSHKey}
	}
	values.APIServerHosts = []string{reservedAPIServer}
	if values.NodeCIDR, err = s.GivenNodeCIDR(); err != nil {
		return nil, err
	} else if !values.NodeCIDR.IsValid() {
		values.NodeCIDR = netip.MustParsePrefix(reservedNodeCIDR)
	}
	if values.Images, err = o.images.For(cluster.Shoot.Spec.Kubernetes.Version); err != nil {
		return nil, err
	}
	if values.DevicePattern, err = csilvm.DevicePattern(s.ControlPlane.CsiLvm); err != nil {
		return nil, err
	}
	values.DefaultExternalNetwork, err = cloudcontroller.DefaultExternalNetwork(s, func(string) (metal.Network, error) { return metal.Network{}, errOffline })
	if errors.Is(err, errOffline) {
		values.DefaultExternalNetwork, err = unknownExternalNetwork, nil
	}
	return &objects{cluster: cluster, values: values, config: o.config}, err
}

// durosSystem takes the firewall to reach the storage. Even a checksum of the credentials stays out of a plan.
func (o offline) durosSystem(s *shoot.Shoot) (system configv1alpha1.DurosPartitionConfiguration) {
	if offer := o.config.Storage.Duros; offer.Enabled {
		system = offer.PartitionConfig[s.Owner.PartitionID]
	}
	for _, credential := range []*string{&system.AdminKey, &system.AdminToken, &system.APICA, &system.APICert, &system.APIKey} {
		if *credential != "" {
			*credential = withheld
		}
	}
	return system
}

// completeCluster adds what the garden gives a Shoot before a seed sees it.
func completeCluster(cluster *extensionscontroller.Cluster) {
	object := cluster.Shoot.DeepCopy()
	object.Name, object.UID = cmp.Or(object.Name, object.GenerateName+"<suffix>"), cmp.Or(object.UID, unknownUID)
	object.Spec.DNS = cmp.Or(object.Spec.DNS, &gardencorev1beta1.DNS{})
	object.Spec.DNS.Domain = cmp.Or(object.Spec.DNS.Domain, new(unknownDomain))
	project := cmp.Or(strings.TrimPrefix(object.Namespace, gardenerutils.ProjectNamespacePrefix), unknownProject)
	cluster.Shoot, cluster.ObjectMeta = object, metav1.ObjectMeta{
		Name:        gardenerutils.ComputeTechnicalID(project, object),
		Annotations: map[string]string{v1beta1constants.AnnotationKeyGenericTokenKubeconfigSecretName: v1beta1constants.SecretNameGenericTokenKubeconfig + unknownSuffix},
	}
}

// generatedSecrets stands in for the secrets manager.
func generatedSecrets(namespace string) (secrets controlplane.Secrets, checksums map[string]string) {
	secrets, checksums = controlplane.Secrets{}, map[string]string{v1beta1constants.SecretNameCloudProvider: unknownChecksum}
	for _, config := range controlplane.SecretConfigs(namespace) {
		name, data := config.Config.GetName(), map[string][]byte{}
		for _, key := range []string{secretsutils.DataKeyCertificateBundle, secretsutils.DataKeyCertificateCA, secretsutils.DataKeyCertificate, secretsutils.DataKeyPrivateKey} {
			data[key] = []byte("<" + key + ">")
		}
		secrets[name], checksums[name] = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name + unknownSuffix}, Data: data}, unknownChecksum
	}
	return secrets, checksums
}
