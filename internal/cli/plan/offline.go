package plan

import (
	"cmp"
	"net/netip"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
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

// The components need valid addresses. They get these reserved ones, which are replaced when the objects are printed.
const (
	reservedNodeCIDR  = "240.0.0.0/22"
	reservedAPIServer = "240.0.4.1"
)

// prepare resolves a shoot as the controllers do, with placeholders for their look-ups.
func prepare(cluster *extensionscontroller.Cluster, config *configv1alpha1.ControllerConfiguration, vector images.Vector) (*objects, error) {
	completeCluster(cluster)
	s, err := shoot.FromCluster(cluster)
	if err != nil {
		return nil, err
	}
	// Admission has accepted a controller version that left the profile only if the firewall runs it already.
	firewall.AssumeRunning(s)

	lookups := controlplane.Lookups{SeedAPIURL: unknownSeedAPI, DefaultExternalNetwork: unknownExternalNetwork}
	if s.SSHAccess {
		lookups.SSHKey = controlplane.SSHKey{SecretName: v1beta1constants.SecretNameSSHKeyPair + unknownSuffix, PublicKey: unknownSSHKey}
	}
	if lookups.NodeCIDR, err = s.GivenNodeCIDR(); err != nil {
		return nil, err
	}
	lookups.NodeCIDR = cmp.Or(lookups.NodeCIDR, netip.MustParsePrefix(reservedNodeCIDR))
	if lookups.Images, err = vector.For(s.KubernetesVersion); err != nil {
		return nil, err
	}
	values, err := controlplane.NewValues(s, config, lookups)

	// The reserved address is set after NewValues has made its checks, because no profile's allowed networks include it.
	values.APIServerHosts = []string{reservedAPIServer}
	// Not even a checksum of Duros' credentials may appear in a plan.
	system := &values.DurosSystem
	for _, credential := range []*string{&system.AdminKey, &system.AdminToken, &system.APICA, &system.APICert, &system.APIKey} {
		if *credential != "" {
			*credential = withheld
		}
	}
	return &objects{cluster: cluster, values: values}, err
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
func generatedSecrets(namespace string) (secrets workload.Secrets, checksums map[string]string) {
	secrets, checksums = workload.Secrets{}, map[string]string{v1beta1constants.SecretNameCloudProvider: unknownChecksum}
	for _, config := range controlplane.SecretConfigs(namespace) {
		name, data := config.Config.GetName(), map[string][]byte{}
		for _, key := range []string{secretsutils.DataKeyCertificateBundle, secretsutils.DataKeyCertificateCA, secretsutils.DataKeyCertificate, secretsutils.DataKeyPrivateKey} {
			data[key] = []byte("<" + key + ">")
		}
		secrets[name], checksums[name] = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name + unknownSuffix}, Data: data}, unknownChecksum
	}
	return secrets, checksums
}
