package main

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
	metallbv1beta1 "go.universe.tf/metallb/api/v1beta1"
	metallbv1beta2 "go.universe.tf/metallb/api/v1beta2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	metalLBNamespace = "metallb-system"
	// ownLabel marks what may be pruned. The real program prunes every object of its kinds, also one that a test has put there.
	ownLabel = "sandbox.test/metal-ccm"
)

// announce tells MetalLB of the shoot's nodes and IPs. A Cilium shoot is told nothing, since the sandbox has no CRDs of Cilium.
func (c *cloud) announce(ctx context.Context) error {
	if c.cilium {
		return nil
	}
	c.announcing.Lock()
	defer c.announcing.Unlock()
	return errors.Join(c.writePeers(ctx), c.writePools(ctx))
}

// writePeers skips a Node that has no ASN or no address yet.
func (c *cloud) writePeers(ctx context.Context) error {
	nodes := &corev1.NodeList{}
	if err := c.shoot.List(ctx, nodes); err != nil {
		return err
	}
	var errs []error
	names := sets.New[string]()
	for _, node := range nodes.Items {
		label := node.Labels[tag.MachineNetworkPrimaryASN]
		asn, err := strconv.ParseUint(label, 10, 32)
		internal := slices.IndexFunc(node.Status.Addresses, func(address corev1.NodeAddress) bool { return address.Type == corev1.NodeInternalIP })
		if err != nil || internal < 0 {
			continue
		}
		peer := &metallbv1beta2.BGPPeer{ObjectMeta: inMetalLB("peer-" + label)}
		names.Insert(peer.Name)
		errs = append(errs, c.write(ctx, peer, func() {
			peer.Spec.MyASN, peer.Spec.ASN, peer.Spec.Address = uint32(asn), uint32(asn), node.Status.Addresses[internal].Address
			peer.Spec.NodeSelectors = []metav1.LabelSelector{{MatchLabels: map[string]string{corev1.LabelHostname: node.Name}}}
		}))
	}
	return errors.Join(append(errs, c.prune(ctx, &metallbv1beta2.BGPPeerList{}, names))...)
}

func (c *cloud) writePools(ctx context.Context) error {
	pools, err := c.pools(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for name, prefixes := range pools {
		pool, advertisement := &metallbv1beta1.IPAddressPool{ObjectMeta: inMetalLB(name)}, &metallbv1beta1.BGPAdvertisement{ObjectMeta: inMetalLB(name)}
		errs = append(errs,
			c.write(ctx, pool, func() { pool.Spec.Addresses, pool.Spec.AutoAssign = slices.Sorted(slices.Values(prefixes)), new(false) }),
			c.write(ctx, advertisement, func() { advertisement.Spec.IPAddressPools = []string{name} }),
		)
	}
	names := sets.KeySet(pools)
	return errors.Join(append(errs, c.prune(ctx, &metallbv1beta1.IPAddressPoolList{}, names), c.prune(ctx, &metallbv1beta1.BGPAdvertisementList{}, names))...)
}

// pools returns the shoot's IPs as host prefixes, by the name of their pool: one for each network and type of IP.
func (c *cloud) pools(ctx context.Context) (map[string][]string, error) {
	inProject, err := c.findIPs(ctx, models.V1IPFindRequest{})
	if err != nil {
		return nil, err
	}
	namesShoot := func(text string) bool {
		key, value, _ := strings.Cut(text, "=")
		return strings.HasPrefix(key, tag.ClusterID) && strings.HasPrefix(value, c.cluster)
	}
	pools := map[string][]string{}
	for _, found := range inProject {
		if isReserved(found) || !slices.ContainsFunc(found.Tags, namesShoot) || !slices.Contains(c.networks, *found.Networkid) {
			continue
		}
		address, err := netip.ParseAddr(*found.Ipaddress)
		if err != nil {
			return nil, err
		}
		name := strings.ToLower(*found.Networkid) + "-" + *found.Type
		pools[name] = append(pools[name], netip.PrefixFrom(address, address.BitLen()).String())
	}
	return pools, nil
}

func inMetalLB(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metalLBNamespace, Name: name, Labels: map[string]string{ownLabel: ""}}
}

func (c *cloud) write(ctx context.Context, object client.Object, fill func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, c.shoot, object, func() error {
		fill()
		return nil
	})
	return err
}

func (c *cloud) prune(ctx context.Context, list client.ObjectList, kept sets.Set[string]) error {
	if err := c.shoot.List(ctx, list, client.InNamespace(metalLBNamespace), client.HasLabels{ownLabel}); err != nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		if object := item.(client.Object); !kept.Has(object.GetName()) {
			return client.IgnoreNotFound(c.shoot.Delete(ctx, object))
		}
		return nil
	})
}
