package egress

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// aclExtension lets the egress CIDRs through to the shoot's API server. It reads them only when it is reconciled.
const aclExtension = "acl"

// annotationClaimed lists an Infrastructure's egress IPs while the credentials' limits make them differ from its spec.
const annotationClaimed = metalv1alpha1.GroupName + "/claimed-egress-ips"

// checkTimeout bounds the wait for the garden when the list has not changed.
const checkTimeout = 3 * time.Second

// Publisher writes a shoot's egress CIDRs.
type Publisher struct {
	Seed client.Client
	// Live bypasses the cache.
	Live client.Reader
	// Garden is nil if the provider has no access to the garden.
	Garden client.Client
	// Published, unless nil, remembers each namespace's last list, so that a periodic caller asks the garden only for a change.
	Published *sync.Map
}

// Publish brings the Infrastructure and the Shoot up to date. gardenlet copies the list from one to the other only
// before it reconciles the Worker, which is before a new firewall has an address.
func (p Publisher) Publish(ctx context.Context, cluster *extensionscontroller.Cluster, deployment *firewallv2.FirewallDeployment) error {
	infrastructure, err := firewall.GetInfrastructure(ctx, p.Live, cluster)
	if err != nil {
		return err
	}
	egressIPs, err := claimedIPs(infrastructure, deployment)
	if err != nil {
		return err
	}
	wanted, err := p.UpdateInfrastructure(ctx, cluster, egressIPs)
	if err != nil {
		return err
	}
	if err := p.publishInGarden(ctx, cluster, wanted); err != nil {
		return fmt.Errorf("writing the egress CIDRs to the Shoot in the garden: %w", err)
	}
	return nil
}

// publishInGarden writes the list to the Shoot's status. It fails only if the list has changed, because a garden that
// cannot be reached must not fail every shoot of the seed.
func (p Publisher) publishInGarden(ctx context.Context, cluster *extensionscontroller.Cluster, wanted []string) error {
	namespace, list := cluster.ObjectMeta.Name, strings.Join(wanted, " ")
	known := strings.Join(ptr.Deref(cluster.Shoot.Status.Networking, gardencorev1beta1.NetworkingStatus{}).EgressCIDRs, " ")
	if p.Published == nil && known != list {
		return p.updateShoot(ctx, cluster.Shoot, wanted)
	}
	if p.Published == nil {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		if err := p.updateShoot(ctx, cluster.Shoot, wanted); err != nil {
			logf.FromContext(ctx).Error(err, "Could not check the egress CIDRs in the garden")
		}
		return nil
	}
	if last, _ := p.Published.LoadOrStore(namespace, known); last == list {
		return nil
	}
	if err := p.updateShoot(ctx, cluster.Shoot, wanted); err != nil {
		return err
	}
	p.Published.Store(namespace, list)
	return nil
}

// RecordClaims notes the IPs of a firewall that lacks a part of the Infrastructure's spec, and otherwise removes the note.
func (p Publisher) RecordClaims(ctx context.Context, infrastructure *extensionsv1alpha1.Infrastructure, config metalv1alpha1.Firewall, isPartial bool) error {
	before := infrastructure.DeepCopy()
	if delete(infrastructure.Annotations, annotationClaimed); isPartial {
		metav1.SetMetaDataAnnotation(&infrastructure.ObjectMeta, annotationClaimed, strings.Join(IPsOf(config), " "))
	}
	if maps.Equal(before.Annotations, infrastructure.Annotations) {
		return nil
	}
	if err := p.Seed.Patch(ctx, infrastructure, client.MergeFrom(before)); err != nil {
		return fmt.Errorf("recording the claimed egress IPs: %w", err)
	}
	return nil
}

// claimedIPs returns the Infrastructure's egress IPs once its reconcile has claimed them, and until then the deployment's.
// An IP that is not claimed yet may belong to somebody else.
func claimedIPs(infrastructure *extensionsv1alpha1.Infrastructure, deployment *firewallv2.FirewallDeployment) (ips []string, err error) {
	if status := infrastructure.Status; status.ObservedGeneration == infrastructure.Generation && status.LastError == nil {
		if claimed, isSet := infrastructure.Annotations[annotationClaimed]; isSet {
			return strings.Fields(claimed), nil
		}
		var config metalv1alpha1.InfrastructureConfig
		err := shoot.DecodeStored(infrastructure.Spec.ProviderConfig, &config)
		return IPsOf(config.Firewall), err
	}
	for _, rule := range deployment.Spec.Template.Spec.EgressRules {
		ips = append(ips, rule.IPs...)
	}
	return ips, nil
}

// RefreshInfrastructure is UpdateInfrastructure for a caller that has just read the Infrastructure. It asks the seed only if
// the cached Firewalls show a change. One that the cache still lacks starts the firewall controller when it arrives.
func (p Publisher) RefreshInfrastructure(ctx context.Context, infrastructure *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster, egressIPs []string) error {
	firewalls, err := firewall.List(ctx, p.Seed, infrastructure.Namespace)
	if err != nil || slices.Equal(cidrs(firewalls, egressIPs, formerCIDRs(infrastructure, cluster)), infrastructure.Status.EgressCIDRs) {
		return err
	}
	_, err = p.UpdateInfrastructure(ctx, cluster, egressIPs)
	return err
}

// formerCIDRs falls back on the Shoot's list, because a restored Infrastructure starts without a status.
func formerCIDRs(infrastructure *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster) []string {
	if networking := cluster.Shoot.Status.Networking; len(infrastructure.Status.EgressCIDRs) == 0 && networking != nil {
		return networking.EgressCIDRs
	}
	return infrastructure.Status.EgressCIDRs
}

// UpdateInfrastructure writes status.egressCIDRs if it differs, and returns the list.
func (p Publisher) UpdateInfrastructure(ctx context.Context, cluster *extensionscontroller.Cluster, egressIPs []string) (wanted []string, err error) {
	changed := false
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		infrastructure, err := firewall.GetInfrastructure(ctx, p.Live, cluster)
		if err != nil {
			return err
		}
		firewalls, err := firewall.List(ctx, p.Live, infrastructure.Namespace)
		if err != nil {
			return err
		}
		wanted = cidrs(firewalls, egressIPs, formerCIDRs(infrastructure, cluster))
		if changed = !slices.Equal(wanted, infrastructure.Status.EgressCIDRs); !changed {
			return nil
		}
		// The optimistic lock protects a list that another writer has computed from a newer read of the firewalls.
		patch := client.MergeFromWithOptions(infrastructure.DeepCopy(), client.MergeFromWithOptimisticLock{})
		infrastructure.Status.EgressCIDRs = wanted
		return p.Seed.Status().Patch(ctx, infrastructure, patch)
	}); err != nil {
		return nil, fmt.Errorf("writing the egress CIDRs to the Infrastructure: %w", err)
	}
	if changed {
		if err := p.reconcileACL(ctx, cluster.ObjectMeta.Name); err != nil {
			return nil, fmt.Errorf("telling the ACL extension of the egress CIDRs: %w", err)
		}
	}
	return wanted, nil
}

// reconcileACL requests a reconcile of the ACL extension. firewall-controller-manager does so only when it has changed
// the list itself.
func (p Publisher) reconcileACL(ctx context.Context, namespace string) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		acl := &extensionsv1alpha1.Extension{}
		// An operation that gardenlet has requested, such as a restore, must not be overwritten.
		if err := p.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: aclExtension}, acl); err != nil || metav1.HasAnnotation(acl.ObjectMeta, v1beta1constants.GardenerOperation) {
			return err
		}
		patch := client.MergeFromWithOptions(acl.DeepCopy(), client.MergeFromWithOptimisticLock{})
		metav1.SetMetaDataAnnotation(&acl.ObjectMeta, v1beta1constants.GardenerOperation, v1beta1constants.GardenerOperationReconcile)
		return p.Seed.Patch(ctx, acl, patch)
	}))
}

func (p Publisher) updateShoot(ctx context.Context, known *gardencorev1beta1.Shoot, wanted []string) error {
	if p.Garden == nil {
		return nil
	}
	live := &gardencorev1beta1.Shoot{}
	if err := p.Garden.Get(ctx, client.ObjectKeyFromObject(known), live); err != nil {
		return client.IgnoreNotFound(err)
	}
	if live.UID != known.UID || live.Status.Networking == nil || slices.Equal(live.Status.Networking.EgressCIDRs, wanted) {
		return nil
	}
	patch := client.MergeFromWithOptions(live.DeepCopy(), client.MergeFromWithOptimisticLock{})
	live.Status.Networking.EgressCIDRs = wanted
	return p.Garden.Status().Patch(ctx, live, patch)
}
