package bastion

import (
	"context"
	"fmt"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/ipuse"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// ipAnnotations ask MetalLB and Cilium for certain IPs, each in its old and its new spelling.
var ipAnnotations = []string{"metallb.universe.tf/loadBalancerIPs", "metallb.io/loadBalancerIPs", "io.cilium/lb-ipam-ips", "lbipam.cilium.io/ips"}

// releaseIPs frees the IPs that metal-ccm has leaked: it allocates another whenever it fails to record one in the Service.
// It also frees those of former Bastions, whose Services outlived them after a force deletion or in a hibernated shoot.
func (o *operation) releaseIPs(ctx context.Context) error {
	infrastructure := &extensionsv1alpha1.Infrastructure{}
	if err := o.seed.Get(ctx, client.ObjectKey{Namespace: o.key.Namespace, Name: o.cluster.Shoot.Name}, infrastructure); err != nil {
		// The deletion of the Infrastructure has released all of the shoot's IPs.
		return client.IgnoreNotFound(err)
	}
	s, err := shoot.AsAllocated(o.cluster, infrastructure)
	if s == nil {
		return err
	}
	api, err := s.Connect(ctx, o.seed, o.Metal, infrastructure.Spec.SecretRef)
	if err != nil {
		return err
	}
	ours := s.Owner.ServiceTag(bastion.Namespace, o.key.Name)
	ips, err := api.OwnedIPs(ctx, s.Owner)
	if err != nil {
		return fmt.Errorf("searching for the jump host's IP: %w", err)
	}
	ofBastion := func(tag string) bool {
		name, isInNamespace := strings.CutPrefix(tag, s.Owner.ServiceTag(bastion.Namespace, ""))
		return isInNamespace && bastion.IsName(name)
	}
	if ips = slices.DeleteFunc(ips, func(ip metal.IP) bool { return !slices.ContainsFunc(ip.Tags, ofBastion) }); len(ips) == 0 {
		return api.CheckInstallation(ctx, s.Owner)
	}
	inShoot, err := shoot.NewClient(ctx, o.seed, o.key.Namespace)
	if err != nil {
		return err
	}
	// The Services are listed after the IPs, so a tag without a Service is not that of a new Bastion.
	services := &corev1.ServiceList{}
	if err := inShoot.List(ctx, services); err != nil {
		return fmt.Errorf("asking whether a Service still uses the jump host's IP: %w", err)
	}
	isReleased := func(tag string) bool {
		return tag == ours || ofBastion(tag) && !slices.ContainsFunc(services.Items, func(service corev1.Service) bool {
			return tag == s.Owner.ServiceTag(service.Namespace, service.Name)
		})
	}
	releaser := ipuse.Releaser{Log: o.log, Events: events.For(o.recorder, o.object), API: api, Owner: s.Owner}
	for _, ip := range ips {
		if !slices.ContainsFunc(ip.Tags, isReleased) {
			continue
		}
		remainingTags := tagsOfUsers(ip, services.Items, s.Owner)
		if slices.Contains(remainingTags, ours) {
			return o.waitFor("the removal of the jump host's Service, which still has IP %s", ip.Address)
		}
		// The IP may have passed to a new Bastion since the search, whose Service the list above lacks.
		isListed := func(tag string) bool { return slices.Contains(ip.Tags, tag) && isReleased(tag) }
		if err := releaser.Release(ctx, ip.Address, isListed, remainingTags...); err != nil {
			return err
		}
	}
	return nil
}

// tagsOfUsers returns the tag of each Service that names the IP in any way.
func tagsOfUsers(ip metal.IP, services []corev1.Service, owner metal.Owner) (tags []string) {
	for _, service := range services {
		named := append([]string{service.Spec.LoadBalancerIP}, service.Spec.ExternalIPs...)
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			named = append(named, ingress.IP)
		}
		for _, annotation := range ipAnnotations {
			named = append(named, strings.Split(service.Annotations[annotation], ",")...)
		}
		if slices.ContainsFunc(named, func(text string) bool { return strings.TrimSpace(text) == ip.Address.String() }) {
			tags = append(tags, owner.ServiceTag(service.Namespace, service.Name))
		}
	}
	return tags
}
