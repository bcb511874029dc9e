// Package firewall renders a shoot's FirewallDeployment.
package firewall

import (
	"crypto/ed25519"
	"crypto/sha256"
	"slices"
	"strings"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/metal-lib/pkg/tag"
	"golang.org/x/crypto/ssh"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// DeploymentName is the name of a shoot's FirewallDeployment.
const DeploymentName = firewallmanager.FirewallDeploymentName

// Values are what the FirewallDeployment depends on.
type Values struct {
	Shoot         *shoot.Shoot
	NodeNetworkID string
	// SSHPublicKey is empty when SSH access is off.
	SSHPublicKey     string
	InternalPrefixes []string
}

// Deployment returns the wanted FirewallDeployment. It starts from the live one, if there is one, and so keeps what
// others own: the user data with its tokens, the interval and the debugging switches.
func Deployment(values Values, live *firewallv2.FirewallDeployment) (*firewallv2.FirewallDeployment, error) {
	s := values.Shoot
	if err := s.CheckIsolation(); err != nil {
		return nil, err
	}
	if errs := CheckScale(field.NewPath(shoot.InfrastructureConfigPath, "firewall"), s.Firewall); len(errs) > 0 {
		return nil, errorcode.Configuration(errs)
	}
	controller, err := ControllerVersion(s.Firewall.ControllerVersion, withRunning(s.Installation.FirewallControllerVersions, live))
	if err != nil {
		return nil, err
	}

	deployment := live.DeepCopy()
	if deployment == nil {
		deployment = newDeployment(s)
	}
	metav1.SetMetaDataLabel(&deployment.ObjectMeta, firewallmanager.LabelShootNamespace, s.Namespace)
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, annotationShootImage, s.Firewall.Image)
	deployment.Spec.Replicas = Replicas(s.Firewall)
	setStrategy(deployment, s.Firewall.UpdateStrategy)
	deployment.Spec.AutoUpdate.MachineImage = s.Firewall.AutoUpdateMachineImage

	spec := &deployment.Spec.Template.Spec
	spec.Partition, spec.Project = s.Owner.PartitionID, s.Owner.ProjectID
	spec.Size = s.Firewall.Size
	spec.Image = Image(s.Firewall, live)
	spec.Networks = networks(s.Firewall.Networks, values.NodeNetworkID)
	spec.SSHPublicKeys = []string{sshKey(values.SSHPublicKey)}
	spec.InternalPrefixes = values.InternalPrefixes
	spec.ControllerVersion, spec.ControllerURL = controller.Version, controller.URL
	spec.NftablesExporterVersion, spec.NftablesExporterURL = s.Installation.NftablesExporter.Version, s.Installation.NftablesExporter.URL
	setRules(spec, s.Firewall)
	setIsolation(spec, s)
	return deployment, nil
}

func newDeployment(s *shoot.Shoot) *firewallv2.FirewallDeployment {
	deployment := &firewallv2.FirewallDeployment{ObjectMeta: metav1.ObjectMeta{
		Name: DeploymentName, Namespace: s.Namespace, Labels: map[string]string{firewallmanager.LabelShootNamespace: s.Namespace},
	}}
	// The selector and the template's labels are immutable.
	deployment.Spec.Selector = map[string]string{tag.ClusterID: s.Owner.ID}
	deployment.Spec.Template.Labels = map[string]string{tag.ClusterID: s.Owner.ID}
	// A request for a newer image that is older than this deployment counts as served.
	recordServedUpdate(s, deployment)
	return deployment
}

// networks lists each network once, since metal-api refuses a repeated one.
func networks(attached []string, nodeNetworkID string) []string {
	var ids []string
	for _, id := range slices.Concat(attached, []string{nodeNetworkID}) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func setRules(spec *firewallv2.FirewallSpec, config metalv1alpha1.Firewall) {
	spec.LogAcceptedConnections = config.LogAcceptedConnections
	spec.RateLimits, spec.EgressRules = nil, nil
	for _, limit := range config.RateLimits {
		spec.RateLimits = append(spec.RateLimits, firewallv2.RateLimit{NetworkID: limit.NetworkID, Rate: limit.RateLimit})
	}
	for _, rule := range config.EgressRules {
		spec.EgressRules = append(spec.EgressRules, firewallv2.EgressRuleSNAT{NetworkID: rule.NetworkID, IPs: rule.IPs})
	}
}

func setIsolation(spec *firewallv2.FirewallSpec, s *shoot.Shoot) {
	spec.DNSServerAddress, spec.AllowedNetworks = "", firewallv2.AllowedNetworks{}
	isolation := s.Isolation()
	if isolation == nil {
		return
	}
	// The firewall cuts an IPv6 address at its first colon.
	if i := slices.IndexFunc(isolation.DNSServers, func(server string) bool { return !strings.Contains(server, ":") }); i >= 0 {
		spec.DNSServerAddress = isolation.DNSServers[i]
	}
	if s.IsForbidden() {
		spec.AllowedNetworks = firewallv2.AllowedNetworks{Ingress: isolation.AllowedNetworks.Ingress, Egress: isolation.AllowedNetworks.Egress}
	}
}

// sshKey returns a placeholder for a missing key, which firewall-controller-manager would refuse. The placeholder is a
// hash taken as a public key, so nobody has its private half.
func sshKey(publicKey string) string {
	if strings.TrimSpace(publicKey) != "" {
		return publicKey
	}
	hash := sha256.Sum256([]byte("SSH access is disabled"))
	key, err := ssh.NewPublicKey(ed25519.PublicKey(hash[:]))
	utilruntime.Must(err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))) + " ssh-access-disabled"
}
