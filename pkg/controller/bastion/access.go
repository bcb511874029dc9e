package bastion

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
)

// reconcileAccess opens the Service to the user's ranges if the firewall will tie them to its IP, and closes it otherwise.
// It returns the IP of an open Service.
func (o *operation) reconcileAccess(ctx context.Context, s *shoot.Shoot) (string, error) {
	inShoot, service, err := o.readService(ctx)
	if err != nil || service == nil {
		return "", err
	}
	ip := bastion.OwnIP(service)
	ranges, refusal := allowedRanges(o.object, s)
	if refusal == nil && ip != "" {
		refusal = o.checkFirewalls(ctx, ip, s)
	}
	if refusal != nil || ip == "" {
		if err := setRanges(ctx, inShoot, service, bastion.Closed()); err != nil {
			return "", err
		}
		return "", refusal
	}
	var sources []string
	for _, source := range ranges {
		sources = append(sources, source.String())
	}
	// The optimistic lock makes sure that the Service still has the IP that was checked.
	return ip, setRanges(ctx, inShoot, service, sources, client.MergeFromWithOptimisticLock{})
}

func (o *operation) closeService(ctx context.Context) error {
	inShoot, service, err := o.readService(ctx)
	if err != nil || service == nil {
		return err
	}
	return client.IgnoreNotFound(setRanges(ctx, inShoot, service, bastion.Closed()))
}

// readService returns nil if the shoot has no such Service.
func (o *operation) readService(ctx context.Context) (client.Client, *corev1.Service, error) {
	inShoot, err := shoot.NewClient(ctx, o.seed, o.key.Namespace)
	if err != nil {
		return nil, nil, err
	}
	service := &corev1.Service{}
	if err := inShoot.Get(ctx, client.ObjectKey{Namespace: bastion.Namespace, Name: o.key.Name}, service); err != nil {
		return nil, nil, client.IgnoreNotFound(fmt.Errorf("reading the jump host's Service: %w", err))
	}
	return inShoot, service, nil
}

func setRanges(ctx context.Context, inShoot client.Writer, service *corev1.Service, ranges []string, options ...client.MergeFromOption) error {
	if slices.Equal(service.Spec.LoadBalancerSourceRanges, ranges) {
		return nil
	}
	patch := client.MergeFromWithOptions(service.DeepCopy(), options...)
	service.Spec.LoadBalancerSourceRanges = ranges
	if err := inShoot.Patch(ctx, service, patch); err != nil {
		return fmt.Errorf("setting the source ranges of the jump host's Service: %w", err)
	}
	return nil
}

// allowedRanges returns the Bastion's ranges, unless the shoot may not be reached from one of them.
func allowedRanges(object *extensionsv1alpha1.Bastion, s *shoot.Shoot) ([]netip.Prefix, error) {
	ranges, err := bastion.SourceRanges(object)
	if err == nil && s.IsForbidden() {
		err = bastion.CheckAllowed(ranges, s.Isolation().AllowedNetworks.Ingress)
	}
	return ranges, err
}

// checkIP fails if the firewall that the shoot is to have would leave the IP out of the Service's rule.
func checkIP(ip string, s *shoot.Shoot) error {
	if !s.IsForbidden() {
		return nil
	}
	if allowed := s.Isolation().AllowedNetworks.Ingress; !bastion.FirewallKeeps(ip, allowed) {
		return errorcode.Configurationf("the jump host's IP %s is outside %q, the networks in which this forbidden shoot may have Services, so it stays closed; "+
			"set %s.cloudControllerManager.defaultExternalNetwork to a network within them, and create the Bastion anew", ip, allowed, shoot.ControlPlaneConfigPath)
	}
	return nil
}

// checkFirewalls also checks the running firewalls, because they learn of wider allowed networks later than the Cluster.
func (o *operation) checkFirewalls(ctx context.Context, ip string, s *shoot.Shoot) error {
	if err := checkIP(ip, s); err != nil {
		return err
	}
	firewalls, err := firewall.List(ctx, o.seed, o.key.Namespace)
	if err != nil {
		return err
	}
	for _, running := range firewalls {
		if !bastion.FirewallKeeps(ip, running.Spec.AllowedNetworks.Ingress) {
			return o.waitFor("firewall %s to allow the jump host's IP %s, which takes a reconcile of the shoot", running.Name, ip)
		}
	}
	return nil
}
