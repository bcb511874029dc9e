package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/metal-stack/metal-go/api/client/ip"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	cloudprovider "k8s.io/cloud-provider"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const poolAnnotation = "metallb.universe.tf/address-pool"

// GetLoadBalancer goes by the Service's status alone, so the IP of a Service that is deleted early stays behind.
func (*cloud) GetLoadBalancer(_ context.Context, _ string, service *corev1.Service) (*corev1.LoadBalancerStatus, bool, error) {
	return &service.Status.LoadBalancer, len(service.Status.LoadBalancer.Ingress) > 0, nil
}

func (*cloud) GetLoadBalancerName(_ context.Context, _ string, service *corev1.Service) string {
	return cloudprovider.DefaultLoadBalancerName(service)
}

func (c *cloud) EnsureLoadBalancer(ctx context.Context, _ string, service *corev1.Service, _ []*corev1.Node) (*corev1.LoadBalancerStatus, error) {
	c.changingIPs.Lock()
	defer c.changingIPs.Unlock()

	// The framework's cache may not show an IP that was just allocated.
	current := &corev1.Service{}
	err := c.shoot.Get(ctx, client.ObjectKeyFromObject(service), current)
	switch {
	case err != nil:
	case current.Spec.LoadBalancerIP != "":
		err = c.claimIP(ctx, current)
	case len(current.Status.LoadBalancer.Ingress) > 0:
		return &current.Status.LoadBalancer, nil
	default:
		err = c.allocateIP(ctx, current)
	}
	if err != nil {
		return nil, err
	}
	return &corev1.LoadBalancerStatus{Ingress: []corev1.LoadBalancerIngress{{IP: current.Spec.LoadBalancerIP}}}, c.announce(ctx)
}

func (c *cloud) UpdateLoadBalancer(ctx context.Context, _ string, _ *corev1.Service, _ []*corev1.Node) error {
	return c.announce(ctx)
}

// EnsureLoadBalancerDeleted leaves MetalLB's objects to the housekeeping.
func (c *cloud) EnsureLoadBalancerDeleted(ctx context.Context, _ string, service *corev1.Service) error {
	c.changingIPs.Lock()
	defer c.changingIPs.Unlock()
	return c.releaseIPs(ctx, service, "")
}

func (c *cloud) serviceTag(service *corev1.Service) string {
	return fmt.Sprintf("%s=%s/%s/%s", tag.ClusterServiceFQN, c.cluster, service.Namespace, service.Name)
}

// allocateIP writes a new ephemeral IP into the Service's spec, and frees it if that fails.
func (c *cloud) allocateIP(ctx context.Context, service *corev1.Service) error {
	network := cmp.Or(strings.TrimSuffix(service.Annotations[poolAnnotation], "-"+models.V1IPBaseTypeEphemeral), c.defaultNetwork)
	if network == "" {
		return errors.New("the shoot has no default external network, so the Service must name an IP or a pool")
	}
	reply, err := c.metal.IP.AllocateIP(ip.NewAllocateIPParams().WithContext(ctx).WithBody(&models.V1IPAllocateRequest{
		Projectid: &c.project,
		Networkid: &network,
		Type:      new(models.V1IPBaseTypeEphemeral),
		Tags:      []string{c.serviceTag(service)},
	}), nil)
	if err != nil {
		return err
	}

	address := *reply.Payload.Ipaddress
	if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := c.shoot.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil {
			return err
		}
		service.Spec.LoadBalancerIP = address
		return c.shoot.Update(ctx, service)
	}); err != nil {
		return errors.Join(err, c.freeIP(ctx, address))
	}
	return nil
}

// claimIP moves the Service's tag to the IP that its spec names.
func (c *cloud) claimIP(ctx context.Context, service *corev1.Service) error {
	address := service.Spec.LoadBalancerIP
	found, err := c.findIPs(ctx, models.V1IPFindRequest{Ipaddress: address})
	if err != nil {
		return err
	}
	if len(found) != 1 {
		return fmt.Errorf("IP %s is not allocated in project %s", address, c.project)
	}
	if err := c.releaseIPs(ctx, service, address); err != nil {
		return err
	}
	switch tags := found[0].Tags; {
	case isReserved(found[0]):
		return fmt.Errorf("IP %s belongs to a machine or serves for egress", address)
	case slices.Contains(tags, c.serviceTag(service)):
		return nil
	default:
		return c.tagIP(ctx, address, append(tags, c.serviceTag(service)))
	}
}

// releaseIPs takes the Service's tag off every IP but the kept one, and frees an ephemeral IP that has no other tag.
func (c *cloud) releaseIPs(ctx context.Context, service *corev1.Service, kept string) error {
	ours := c.serviceTag(service)
	tagged, err := c.findIPs(ctx, models.V1IPFindRequest{Tags: []string{ours}})
	errs := []error{err}
	for _, found := range tagged {
		switch others := slices.DeleteFunc(found.Tags, func(text string) bool { return text == ours }); {
		case *found.Ipaddress == kept:
		case len(others) == 0 && *found.Type == models.V1IPBaseTypeEphemeral:
			errs = append(errs, c.freeIP(ctx, *found.Ipaddress))
		default:
			errs = append(errs, c.tagIP(ctx, *found.Ipaddress, others))
		}
	}
	return errors.Join(errs...)
}

// isReserved holds for a machine's IP and for an egress IP.
func isReserved(address *models.V1IPResponse) bool {
	tags := tag.NewTagMap(address.Tags)
	_, ofMachine := tags.Value(tag.MachineID)
	_, forEgress := tags.Value(tag.ClusterEgress)
	return ofMachine || forEgress
}

// findIPs searches in the shoot's project.
func (c *cloud) findIPs(ctx context.Context, query models.V1IPFindRequest) ([]*models.V1IPResponse, error) {
	query.Projectid = c.project
	reply, err := c.metal.IP.FindIPs(ip.NewFindIPsParams().WithContext(ctx).WithBody(&query), nil)
	if err != nil {
		return nil, err
	}
	return reply.Payload, nil
}

func (c *cloud) tagIP(ctx context.Context, address string, tags []string) error {
	_, err := c.metal.IP.UpdateIP(ip.NewUpdateIPParams().WithContext(ctx).WithBody(&models.V1IPUpdateRequest{Ipaddress: &address, Tags: tags}), nil)
	return err
}

func (c *cloud) freeIP(ctx context.Context, address string) error {
	_, err := c.metal.IP.FreeIP(ip.NewFreeIPParams().WithContext(ctx).WithID(address), nil)
	return err
}
