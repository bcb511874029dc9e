package bastion

import (
	"cmp"
	"context"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func (o *operation) reconcile(ctx context.Context) error {
	s, err := o.runningShoot()
	if err != nil {
		return err
	}
	resource := &resourcesv1alpha1.ManagedResource{}
	if err := o.seed.Get(ctx, o.key, resource); apierrors.IsNotFound(err) {
		return o.create(ctx, s)
	} else if err != nil {
		return err
	}

	// Access comes first, so that no other failure keeps the Service from closing.
	ip, accessErr := o.reconcileAccess(ctx, s)
	// The jump host is deployed even if access is refused. An earlier release put the source ranges into the
	// ManagedResource, which would reopen the Service.
	changed, err := o.deploy(ctx, s)
	if err := cmp.Or(accessErr, err); err != nil {
		return err
	}
	if changed {
		return o.waitFor("the shoot to apply the jump host")
	}
	if err := health.CheckManagedResource(resource); err != nil {
		return o.waitFor("the jump host, which needs a node that can run a pod: %w", err)
	}
	if ip == "" {
		return o.waitFor("the IP of the jump host's Service; see the events of Service %s/%s", bastion.Namespace, o.key.Name)
	}
	hostname, err := o.reconcileDNSRecord(ctx, ip)
	if err != nil {
		return err
	}
	return o.report(ctx, corev1.LoadBalancerIngress{IP: ip, Hostname: hostname})
}

// create deploys nothing for a Bastion that is refused.
func (o *operation) create(ctx context.Context, s *shoot.Shoot) error {
	if _, err := allowedRanges(o.object, s); err != nil {
		return err
	}
	if _, err := o.deploy(ctx, s); err != nil {
		return err
	}
	return o.waitFor("the shoot to apply the jump host")
}

func (o *operation) deploy(ctx context.Context, s *shoot.Shoot) (changed bool, err error) {
	values, err := o.values(ctx, s)
	if err != nil {
		return false, err
	}
	data, err := managed.Data(o.seed.Scheme(), o.Pull.InShoot().For(values.Name).ApplyTo(bastion.Objects(values)))
	if err != nil {
		return false, err
	}
	newContent, err := managed.Replace(ctx, o.seed, o.key, func() error {
		return managedresources.CreateForShoot(ctx, o.seed, o.key.Namespace, o.key.Name, metalv1alpha1.ExtensionName, false, data)
	})
	if err != nil {
		return false, fmt.Errorf("deploying the jump host: %w", err)
	}
	return newContent != "", nil
}

func (o *operation) report(ctx context.Context, ingress corev1.LoadBalancerIngress) error {
	if equality.Semantic.DeepEqual(o.object.Status.Ingress, &ingress) {
		return nil
	}
	before := o.object.DeepCopy()
	o.object.Status.Ingress = &ingress
	return o.seed.Status().Patch(ctx, o.object, client.MergeFrom(before))
}
