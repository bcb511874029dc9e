package bastion

import (
	"context"
	"fmt"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	reconcilerutils "github.com/gardener/gardener/pkg/controllerutils/reconciler"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

type actuator struct {
	Options

	seed     client.Client
	liveSeed client.Reader
	recorder events.EventRecorder
}

// operation is one reconcile or deletion of one Bastion.
type operation struct {
	*actuator

	log     logr.Logger
	object  *extensionsv1alpha1.Bastion
	cluster *extensionscontroller.Cluster
	// key names the ManagedResource, the host key's secret and the DNSRecord.
	key client.ObjectKey
}

func (a *actuator) begin(log logr.Logger, object *extensionsv1alpha1.Bastion, cluster *extensionscontroller.Cluster) *operation {
	return &operation{actuator: a, log: log, object: object, cluster: cluster, key: client.ObjectKey{Namespace: object.Namespace, Name: bastion.Name(object)}}
}

// Reconcile deploys the jump host, and succeeds once it has an address.
func (a *actuator) Reconcile(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Bastion, cluster *extensionscontroller.Cluster) error {
	return a.begin(log, object, cluster).reconcile(ctx)
}

// Delete removes the jump host, and waits for that if the shoot can answer.
func (a *actuator) Delete(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Bastion, cluster *extensionscontroller.Cluster) error {
	o := a.begin(log, object, cluster)
	if cluster.Shoot == nil || v1beta1helper.ShootNeedsForceDeletion(cluster.Shoot) || shoot.PhaseOf(cluster.Shoot).IsHibernatedOrWaking() {
		return o.deleteWithoutWaiting(ctx)
	}
	return o.delete(ctx)
}

// ForceDelete closes the Service if the shoot answers at once, asks for the removal, and waits for nothing.
func (a *actuator) ForceDelete(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Bastion, cluster *extensionscontroller.Cluster) error {
	o := a.begin(log, object, cluster)
	if cluster.Shoot != nil && !shoot.PhaseOf(cluster.Shoot).IsHibernatedOrWaking() {
		closing, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if err := o.closeService(closing); err != nil {
			log.Error(err, "The jump host's Service stays open until the shoot removes it")
		}
	}
	return o.deleteWithoutWaiting(ctx)
}

func (o *operation) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: o.key.Namespace, Name: o.key.Name}
}

// waitFor requeues the Bastion instead of blocking a goroutine. The delay grows with the time that it has waited.
func (o *operation) waitFor(format string, args ...any) error {
	since := o.object.CreationTimestamp
	if o.object.DeletionTimestamp != nil {
		since = *o.object.DeletionTimestamp
	}
	return &reconcilerutils.RequeueAfterError{
		Cause:        fmt.Errorf("waiting for "+format, args...),
		RequeueAfter: min(max(time.Since(since.Time)/10, time.Second), 30*time.Second),
	}
}
