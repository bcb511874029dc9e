package bastion

import (
	"context"
	"errors"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// deleteWithoutWaiting leaves the Service and its IP to the resource manager and metal-ccm, or to the deletion of the next
// Bastion or of the shoot.
func (o *operation) deleteWithoutWaiting(ctx context.Context) error {
	_, err := o.deleteDNSRecord(ctx)
	return errors.Join(err, managedresources.DeleteForShoot(ctx, o.seed, o.key.Namespace, o.key.Name), o.deleteHostKey(ctx))
}

func (o *operation) delete(ctx context.Context) error {
	// The host key is created first and deleted last. Without it there is nothing to wait for.
	if err := o.seed.Get(ctx, o.key, &corev1.Secret{}); apierrors.IsNotFound(err) {
		return o.deleteWithoutWaiting(ctx)
	} else if err != nil {
		return err
	}
	// Access ends at once, whatever becomes of the DNS record.
	recordIsGone, err := o.deleteDNSRecord(ctx)
	// The Service closes before metal-ccm frees its IP, which another Service may get next.
	closeErr := o.closeService(ctx)
	if err := errors.Join(err, managedresources.DeleteForShoot(ctx, o.seed, o.key.Namespace, o.key.Name)); err != nil {
		return err
	}
	if err := o.seed.Get(ctx, o.key, &resourcesv1alpha1.ManagedResource{}); err == nil {
		if closeErr != nil {
			return o.waitFor("the shoot to close the jump host's Service: %w", closeErr)
		}
		return o.waitFor("the shoot to remove the jump host and its Service")
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	if err := o.releaseIPs(ctx); err != nil {
		return err
	}
	// DNS extensions leave a failed shoot's records alone. The ControlPlane's next reconcile repeats the deletion.
	if !recordIsGone && !extensionscontroller.IsFailed(o.cluster) {
		return o.waitFor("the removal of the DNS record")
	}
	return o.deleteHostKey(ctx)
}

func (o *operation) deleteHostKey(ctx context.Context) error {
	return client.IgnoreNotFound(o.seed.Delete(ctx, &corev1.Secret{ObjectMeta: o.meta()}))
}
