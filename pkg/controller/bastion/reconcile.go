package bastion

import (
	"context"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/managed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func (o *operation) reconcile(ctx context.Context) error {
	values, err := o.values(ctx)
	if err != nil {
		return err
	}
	data, err := managed.Data(o.seed.Scheme(), o.Pull.For(values.Name).ApplyTo(bastion.Objects(values)))
	if err != nil {
		return err
	}
	if _, err := managed.Replace(ctx, o.seed, o.key, func() error {
		return managedresources.CreateForShoot(ctx, o.seed, o.key.Namespace, o.key.Name, metalv1alpha1.ExtensionName, false, data)
	}); err != nil {
		return fmt.Errorf("deploying the jump host: %w", err)
	}

	ip, err := o.awaitIP(ctx)
	if err != nil {
		return err
	}
	hostname, err := o.reconcileDNSRecord(ctx, ip)
	if err != nil {
		return err
	}
	return o.report(ctx, corev1.LoadBalancerIngress{IP: ip, Hostname: hostname})
}

// awaitIP asks the shoot only once its resource manager has seen the pod ready and the Service with an address.
func (o *operation) awaitIP(ctx context.Context) (string, error) {
	resource := &resourcesv1alpha1.ManagedResource{}
	if err := o.seed.Get(ctx, o.key, resource); err != nil {
		return "", err
	}
	if err := health.CheckManagedResource(resource); err != nil {
		return "", o.waitFor("the jump host, which needs a node that can run a pod, and an IP: %w", err)
	}
	inShoot, err := shoot.NewClient(ctx, o.seed, o.key.Namespace)
	if err != nil {
		return "", err
	}
	service := &corev1.Service{}
	if err := inShoot.Get(ctx, client.ObjectKey{Namespace: bastion.Namespace, Name: o.key.Name}, service); err != nil {
		return "", o.waitFor("the jump host's Service: %w", err)
	}
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		if ingress.IP != "" {
			return ingress.IP, nil
		}
	}
	return "", o.waitFor("the IP of the jump host's Service")
}

func (o *operation) report(ctx context.Context, ingress corev1.LoadBalancerIngress) error {
	if equality.Semantic.DeepEqual(o.object.Status.Ingress, &ingress) {
		return nil
	}
	before := o.object.DeepCopy()
	o.object.Status.Ingress = &ingress
	return o.seed.Status().Patch(ctx, o.object, client.MergeFrom(before))
}
