// Package firewall is the Worker controller's part for a shoot's firewalls. It writes the FirewallDeployment and waits
// for firewall-controller-manager, which allocates and frees the machines.
package firewall

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/egress"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/poll"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/seedaccess"
)

// installationTimeout is how long a new firewall gets to become ready. It leaves the pools some of a reconcile's 20 minutes.
const installationTimeout = 12 * time.Minute

// Firewalls acts on the firewalls of one shoot, during one operation on its Worker.
type Firewalls struct {
	Seed client.Client
	// Live bypasses the cache, for reads whose staleness could replace a machine.
	Live    client.Reader
	Events  events.Recorder
	Access  seedaccess.Renewer
	Egress  egress.Publisher
	Worker  *extensionsv1alpha1.Worker
	Cluster *extensionscontroller.Cluster

	// Reconcile sets the remaining fields, and Settle goes on with them.
	api    *metal.Client
	values firewall.Values
	// deployment is the FirewallDeployment as last written, and nil during hibernation.
	deployment *firewallv2.FirewallDeployment
}

// Reconcile writes the FirewallDeployment, and returns when there is a firewall through which new nodes can join.
func (f *Firewalls) Reconcile(ctx context.Context, api *metal.Client, values firewall.Values) error {
	f.api, f.values = api, values
	// During hibernation the firewall stays allocated, and firewall-controller-manager is scaled down.
	// Changes are applied after the wake-up.
	if shoot.PhaseOf(f.Cluster.Shoot).WantsHibernation() {
		return nil
	}
	for _, step := range []func(context.Context) error{
		f.requireHMAC, f.applyDeployment, f.waitForFirstFirewall, f.replaceAdoptedFirewalls, f.restartFirewallControllers,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Settle waits until every replica has a machine of the wanted kind, and publishes their addresses. It runs after
// Reconcile and after the pools, so that a firewall which lacks a spare server does not block them.
func (f *Firewalls) Settle(ctx context.Context) error {
	if shoot.PhaseOf(f.Cluster.Shoot).WantsHibernation() {
		return nil
	}
	if firewall.DeferredStrategy(f.deployment) != "" {
		if err := f.applyDeployment(ctx); err != nil {
			return err
		}
	}
	hasAddresses := func(fw firewallv2.Firewall) bool { return f.isCurrent(fw) && len(fw.Status.FirewallNetworks) > 0 }
	if err := f.waitForFirewallMachines(ctx, f.deployment.Spec.Replicas, hasAddresses); err != nil {
		return err
	}
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error { return f.Egress.Publish(ctx, f.Cluster, f.deployment) })
}

// applyDeployment writes the FirewallDeployment if it differs. It retries, because the defaulting webhook refuses
// the first write until the seed has issued the firewall's tokens.
func (f *Firewalls) applyDeployment(ctx context.Context) error {
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error {
		live, err := firewall.Get(ctx, f.Live, f.Worker.Namespace)
		switch {
		case err != nil:
			return err
		case live == nil || isBeingReleased(live):
			if err := f.createDeployment(ctx); err != nil || !firewall.AwaitsUpdate(f.values.Shoot, f.deployment) {
				return err
			}
			// The Shoot requested a newer image before its migration. One roll brings it and replaces the adopted firewall.
			live = f.deployment
		case live.DeletionTimestamp != nil:
			return errors.New("the FirewallDeployment is being deleted")
		}
		update, err := f.findImageUpdate(ctx, live)
		if err != nil {
			return err
		}
		wanted, err := f.desiredDeployment(live, update)
		if f.deployment = wanted; err != nil || equality.Semantic.DeepEqual(live, wanted) {
			return err
		}
		if err := f.checkFirewallManager(ctx); err != nil {
			return err
		}
		// A new firewall needs a working access to the seed. Without one, a roll with Recreate takes the shoot offline.
		if len(firewall.RollingChanges(live.Spec.Template.Spec, wanted.Spec.Template.Spec)) > 0 {
			if err := f.Access.Renew(ctx, live); err != nil {
				return err
			}
			if wanted, err = f.desiredDeployment(live, update); err != nil {
				return err
			}
			f.deployment = wanted
		}
		logWrite(ctx, wanted)
		// The lock protects an image update that firewall-controller-manager has made since our read.
		if err := f.Seed.Patch(ctx, wanted, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})); err != nil {
			return explainRefusal("the FirewallDeployment", err)
		}
		f.recordChange(live, wanted)
		return nil
	})
}

// desiredDeployment renders the FirewallDeployment, with an update of its image unless that is nil.
func (f *Firewalls) desiredDeployment(live *firewallv2.FirewallDeployment, update *firewall.Update) (*firewallv2.FirewallDeployment, error) {
	wanted, err := firewall.Deployment(f.values, live)
	if err == nil && update != nil {
		update.Apply(f.values.Shoot, wanted, live)
	}
	return wanted, err
}

func logWrite(ctx context.Context, deployment *firewallv2.FirewallDeployment) {
	spec := deployment.Spec.Template.Spec
	logf.FromContext(ctx).Info("Writing FirewallDeployment", "size", spec.Size, "image", spec.Image, "networks", spec.Networks)
}

func explainRefusal(what string, err error) error {
	if apierrors.IsInvalid(err) {
		return errorcode.Configurationf("the firewall's configuration was refused: %w", err)
	}
	return fmt.Errorf("writing %s: %w", what, err)
}

// requireHMAC refuses a token before any machine is allocated, because firewall-controller-manager cannot start with one.
func (f *Firewalls) requireHMAC(ctx context.Context) error {
	secret, err := kubernetesutils.GetSecretByReference(ctx, f.Seed, &f.Worker.Spec.SecretRef)
	if err != nil {
		return fmt.Errorf("reading the credentials secret: %w", err)
	}
	credentials, err := metal.ReadCredentials(secret.Data)
	if err == nil && credentials.HMAC == "" {
		return errorcode.Configurationf("%s cannot use a token: the credentials secret must hold %s instead of %s",
			firewallmanager.Name, metalv1alpha1.SecretKeyHMAC, metalv1alpha1.SecretKeyToken)
	}
	return err
}

// checkFirewallManager fails until firewall-controller-manager runs and its defaulting webhook is registered.
// A FirewallDeployment that is created earlier never gets user data.
func (f *Firewalls) checkFirewallManager(ctx context.Context) error {
	deployment := &appsv1.Deployment{}
	if err := f.Seed.Get(ctx, client.ObjectKey{Namespace: f.Worker.Namespace, Name: firewallmanager.Name}, deployment); err != nil {
		return fmt.Errorf("waiting for %s: %w", firewallmanager.Name, err)
	}
	if deployment.Status.ReadyReplicas == 0 {
		return fmt.Errorf("waiting for %s: it has no ready replica", firewallmanager.Name)
	}
	key := client.ObjectKey{Name: firewallmanager.WebhookConfigurationName(f.Worker.Namespace)}
	if err := f.Live.Get(ctx, key, &admissionregistrationv1.MutatingWebhookConfiguration{}); err != nil {
		return fmt.Errorf("waiting for the webhooks of %s: %w", firewallmanager.Name, err)
	}
	return nil
}

// recordChange writes an event if the write rolls the firewall, or if the update strategy is not the Shoot's.
func (f *Firewalls) recordChange(before, after *firewallv2.FirewallDeployment) {
	if changes := firewall.RollingChanges(before.Spec.Template.Spec, after.Spec.Template.Spec); len(changes) > 0 {
		f.Events.Record(events.FirewallRolling, after.Name, "Rolling the firewall: %s", strings.Join(changes, ", "))
	}
	if reason := firewall.DeferredStrategy(after); reason != "" {
		f.Events.Record(events.FirewallStrategyKept, after.Name, "%s", reason)
	} else if f.values.Shoot.Firewall.UpdateStrategy == "" && firewall.Recreates(after) {
		f.Events.Record(events.FirewallStrategyKept, after.Name+"/unset", "firewall.updateStrategy is not set, so the firewall keeps Recreate")
	}
}

// findImageUpdate returns nil, without a call to metal-api, unless the Shoot has a new request for the newest image.
func (f *Firewalls) findImageUpdate(ctx context.Context, live *firewallv2.FirewallDeployment) (*firewall.Update, error) {
	if !firewall.AwaitsUpdate(f.values.Shoot, live) {
		return nil, nil
	}
	images, err := f.api.Images(ctx)
	if err != nil {
		return nil, fmt.Errorf("looking for a newer firewall image: %w", err)
	}
	running, err := f.api.Firewalls(ctx, f.values.Shoot.Owner)
	if err != nil {
		return nil, fmt.Errorf("searching for the shoot's firewall: %w", err)
	}
	return &firewall.Update{Images: images, Running: running}, nil
}
