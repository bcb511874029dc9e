package addons

import (
	"context"
	"errors"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/metal-stack/metal-go/api/client/ip"
	"github.com/metal-stack/metal-go/api/models"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

const loadBalancerFinalizer = "service.kubernetes.io/load-balancer-cleanup"

// loadBalancers is metal-ccm, which gives a Service an IP and frees it, and MetalLB, which reports it.
func (a *addons) loadBalancers(ctx context.Context) error {
	services := &corev1.ServiceList{}
	if err := a.Shoot.Cache.List(ctx, services); err != nil || !isReady(ctx, a.Seed, a.Namespace, cloudcontroller.Name) {
		return err
	}
	var errs []error
	for _, service := range services.Items {
		switch {
		case service.Spec.Type != corev1.ServiceTypeLoadBalancer:
		case service.DeletionTimestamp != nil:
			errs = append(errs, a.freeIP(ctx, &service))
		case len(service.Status.LoadBalancer.Ingress) == 0:
			errs = append(errs, a.assignIP(ctx, &service))
		}
	}
	return errors.Join(errs...)
}

func (a *addons) metalCluster(ctx context.Context) (metal.Cluster, error) {
	cluster, err := extensionscontroller.GetCluster(ctx, a.Seed.Client, a.Namespace)
	if err != nil {
		return metal.Cluster{}, err
	}
	s, err := shoot.FromCluster(cluster)
	if err != nil {
		return metal.Cluster{}, err
	}
	return s.Cluster, nil
}

func (a *addons) assignIP(ctx context.Context, service *corev1.Service) error {
	if err := a.Shoot.Client.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil {
		return err
	}
	if service.Spec.LoadBalancerIP == "" {
		if err := controllerutils.AddFinalizers(ctx, a.Shoot.Client, service, loadBalancerFinalizer); err != nil {
			return err
		}
		address, err := a.allocateIP(ctx, service)
		if err != nil {
			return err
		}
		before := service.DeepCopy()
		service.Spec.LoadBalancerIP = address
		if err := a.Shoot.Client.Patch(ctx, service, client.MergeFrom(before)); err != nil {
			return err
		}
	}
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: service.Spec.LoadBalancerIP}}
	return a.Shoot.Client.Status().Update(ctx, service)
}

func (a *addons) allocateIP(ctx context.Context, service *corev1.Service) (string, error) {
	deployment := &appsv1.Deployment{}
	cluster, err := a.metalCluster(ctx)
	if err := errors.Join(err, a.Seed.Cache.Get(ctx, client.ObjectKey{Namespace: a.Namespace, Name: cloudcontroller.Name}, deployment)); err != nil {
		return "", err
	}
	reply, err := a.Metal.Client().IP().AllocateIP(ip.NewAllocateIPParams().WithContext(ctx).WithBody(&models.V1IPAllocateRequest{
		Projectid: &cluster.ProjectID,
		Networkid: new(cloudcontroller.DeployedExternalNetwork(deployment)),
		Type:      new(models.V1IPAllocateRequestTypeEphemeral),
		Tags:      []string{cluster.ServiceTag(service.Namespace, service.Name)},
	}), nil)
	if err != nil {
		return "", err
	}
	return *reply.Payload.Ipaddress, nil
}

// freeIP frees only the IP that the Service names, and only if no other tag is on it.
func (a *addons) freeIP(ctx context.Context, service *corev1.Service) error {
	if !controllerutil.ContainsFinalizer(service, loadBalancerFinalizer) {
		return nil
	}
	cluster, err := a.metalCluster(ctx)
	if err != nil {
		return err
	}
	for _, allocation := range a.Metal.IPs() {
		if *allocation.Ipaddress == service.Spec.LoadBalancerIP && slices.Equal(allocation.Tags, []string{cluster.ServiceTag(service.Namespace, service.Name)}) {
			if _, err := a.Metal.Client().IP().FreeIP(ip.NewFreeIPParams().WithContext(ctx).WithID(*allocation.Ipaddress), nil); err != nil {
				return err
			}
		}
	}
	return controllerutils.RemoveFinalizers(ctx, a.Shoot.Client, service, loadBalancerFinalizer)
}
