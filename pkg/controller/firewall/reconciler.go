package firewall

import (
	"context"
	"errors"
	"fmt"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"k8s.io/apimachinery/pkg/util/wait"
	clientevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/egress"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/seedaccess"
)

const (
	// checkPeriod is needed because no event occurs when the seed stops accepting a token.
	checkPeriod = 5 * time.Minute
	checkJitter = 0.2
	// runTimeout keeps a metal-api that hangs from blocking a goroutine of the controller.
	runTimeout = 2 * time.Minute
)

type reconciler struct {
	seed client.Client
	// live bypasses the cache, for reads whose staleness could replace a machine.
	live      client.Reader
	recorder  clientevents.EventRecorder
	connector *metal.Connector
	ourClass  predicate.Predicate
	access    seedaccess.Renewer
	egress    egress.Publisher
}

// shootObjects is what one reconcile has read about a shoot.
type shootObjects struct {
	cluster    *extensionscontroller.Cluster
	worker     *extensionsv1alpha1.Worker
	deployment *firewallv2.FirewallDeployment
	events     events.Recorder
}

// Reconcile takes the name of a FirewallDeployment.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()

	deployment, err := firewall.Get(ctx, r.seed, request.Namespace)
	if deployment == nil || deployment.DeletionTimestamp != nil {
		r.egress.Published.Delete(request.Namespace)
		return reconcile.Result{}, err
	}
	next := wait.Jitter(checkPeriod, checkJitter)
	s, err := r.loadShoot(ctx, deployment)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if s == nil {
		return reconcile.Result{RequeueAfter: next}, nil
	}

	remaining, err := r.maintain(ctx, s)
	if err := errors.Join(err, r.egress.Publish(ctx, s.cluster, deployment)); err != nil {
		return reconcile.Result{}, err
	}
	if remaining > 0 {
		next = min(next, remaining)
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// loadShoot returns nil for a shoot that is not ours, or that is being hibernated, deleted or migrated. Its
// firewall-controller-manager may be down, so that the Firewalls' conditions are stale. A shoot that is waking up is
// returned, because it may need a new firewall for that.
func (r *reconciler) loadShoot(ctx context.Context, deployment *firewallv2.FirewallDeployment) (*shootObjects, error) {
	cluster, err := extensionscontroller.GetCluster(ctx, r.seed, deployment.Namespace)
	if err != nil || cluster.Shoot == nil || shoot.PhaseOf(cluster.Shoot).IsShuttingDown() {
		return nil, err
	}
	worker := &extensionsv1alpha1.Worker{}
	if err := r.seed.Get(ctx, client.ObjectKey{Namespace: deployment.Namespace, Name: cluster.Shoot.Name}, worker); err != nil {
		return nil, fmt.Errorf("reading the Worker: %w", err)
	}
	isOurs := worker.Spec.Type == metalv1alpha1.ProviderType && r.ourClass.Generic(event.GenericEvent{Object: worker})
	if !isOurs || worker.DeletionTimestamp != nil || extensionscontroller.IsMigrated(worker) {
		return nil, nil
	}
	return &shootObjects{cluster: cluster, worker: worker, deployment: deployment, events: events.For(r.recorder, deployment)}, nil
}

// maintain replaces a firewall only after the renewal has succeeded, so that the replacement gets an access that works.
// It returns the time until the next health timeout, or zero.
func (r *reconciler) maintain(ctx context.Context, s *shootObjects) (time.Duration, error) {
	if err := r.access.Renew(ctx, s.deployment); err != nil {
		return 0, err
	}
	firewalls, err := firewall.List(ctx, r.live, s.deployment.Namespace)
	if err != nil {
		return 0, err
	}
	if err := r.recordBoots(ctx, s, firewalls); err != nil {
		return 0, err
	}
	for _, fw := range firewalls {
		if !firewall.CannotStart(s.deployment, fw) {
			continue
		}
		// The firewall may have sent a report that firewall-controller-manager has not read.
		if current, err := r.hasCurrentConditions(ctx, fw); !current {
			return 0, err
		}
		return 0, r.free(ctx, s, fw, "it has never reported, and "+string(firewall.LostAccess(s.deployment, fw)))
	}
	return r.applyHealthTimeout(ctx, s, firewalls)
}

// free deletes a Firewall, so that its set replaces it, unless it has changed since it was read. The deletion triggers
// another reconcile.
func (r *reconciler) free(ctx context.Context, s *shootObjects, fw firewallv2.Firewall, reason string) error {
	if err := r.seed.Delete(ctx, &fw, client.Preconditions{ResourceVersion: &fw.ResourceVersion}); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("deleting Firewall %s: %w", fw.Name, err))
	}
	s.events.Record(events.FirewallReplaced, fw.Name, "Freeing firewall %s for a new one: %s", fw.Name, reason)
	return nil
}
