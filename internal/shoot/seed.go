package shoot

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/util"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
)

// Connect returns a client for the shoot's metal-api, with the credentials of a secret in the seed. It sets the shoot's
// Limits from the same secret.
func (s *Shoot) Connect(ctx context.Context, seed client.Reader, connector *metal.Connector, credentials corev1.SecretReference) (*metal.Client, error) {
	secret, err := kubernetesutils.GetSecretByReference(ctx, seed, &credentials)
	if err != nil {
		return nil, fmt.Errorf("reading the credentials secret: %w", err)
	}
	s.Limits = ReadLimits(secret.Data)
	return connector.For(s.Namespace).Connect(s.Installation.Endpoint, secret.Data)
}

// GivenNodeCIDR returns spec.networking.nodes, or the zero prefix if that is unset. Gardener copies our own
// allocation there, so a value does not show that the user brought the network.
func (s *Shoot) GivenNodeCIDR() (netip.Prefix, error) {
	nodes := ptr.Deref(s.Networking.Nodes, "")
	if nodes == "" {
		return netip.Prefix{}, nil
	}
	cidr, err := netip.ParsePrefix(nodes)
	if err != nil {
		return netip.Prefix{}, errorcode.Configurationf("spec.networking.nodes: %q is not a CIDR", nodes)
	}
	return cidr, nil
}

// NodeCIDR returns the node CIDR from the Shoot, else from the Infrastructure's status. It fails for a shoot that has
// been edited to another project or partition than that network's.
func (s *Shoot) NodeCIDR(ctx context.Context, seed client.Reader) (netip.Prefix, error) {
	infrastructure := &extensionsv1alpha1.Infrastructure{}
	if err := seed.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: s.Name}, infrastructure); client.IgnoreNotFound(err) != nil {
		return netip.Prefix{}, fmt.Errorf("reading the Infrastructure: %w", err)
	}
	if err := s.CheckPlacement(infrastructure); err != nil {
		return netip.Prefix{}, err
	}
	if cidr, err := s.GivenNodeCIDR(); err != nil || cidr.IsValid() {
		return cidr, err
	}
	cidr, err := netip.ParsePrefix(ptr.Deref(infrastructure.Status.NodesCIDR, ""))
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("the Infrastructure has no node CIDR yet: %w", err)
	}
	return cidr, nil
}

// APIServerHosts returns the addresses behind the API server's DNS records. Behind a CNAME they can change at any time,
// so it then returns the names that clients look up, and the firewall follows those.
func (s *Shoot) APIServerHosts(ctx context.Context, seed client.Reader, cluster *extensionscontroller.Cluster) ([]string, error) {
	var hosts []string
	for _, kind := range []string{v1beta1constants.DNSRecordExternalName, v1beta1constants.DNSRecordInternalName} {
		record := &extensionsv1alpha1.DNSRecord{}
		switch err := seed.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: s.Name + "-" + kind}, record); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, fmt.Errorf("reading the API server's DNSRecord: %w", err)
		case record.Spec.RecordType == extensionsv1alpha1.DNSRecordTypeCNAME:
			hosts = append(hosts, record.Spec.Name)
		default:
			hosts = append(hosts, record.Spec.Values...)
		}
	}
	if v1beta1helper.ShootUsesUnmanagedDNS(cluster.Shoot) && s.Domain != "" {
		hosts = append(hosts, v1beta1helper.GetAPIServerDomain(s.Domain))
	}
	return hosts, nil
}

// ReadCluster returns a Cluster that has its Shoot.
func ReadCluster(ctx context.Context, seed client.Reader, namespace string) (*extensionscontroller.Cluster, error) {
	cluster, err := extensionscontroller.GetCluster(ctx, seed, namespace)
	if err != nil {
		return nil, fmt.Errorf("reading the Cluster: %w", err)
	}
	if cluster.Shoot == nil {
		return nil, errors.New("the Cluster has no Shoot")
	}
	return cluster, nil
}

// NewClient returns a client for the API server of the shoot with that namespace in the seed.
func NewClient(ctx context.Context, seed client.Client, namespace string) (client.Client, error) {
	limits := extensionsconfigv1alpha1.RESTOptions{QPS: new(float32(100)), Burst: new(int32(200)), Timeout: new(30 * time.Second)}
	_, inShoot, err := util.NewClientForShoot(ctx, seed, namespace, client.Options{Scheme: seed.Scheme()}, limits)
	if err != nil {
		return nil, fmt.Errorf("connecting to the shoot: %w", err)
	}
	return inShoot, nil
}
