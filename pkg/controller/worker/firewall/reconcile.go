package firewall

import (
	"context"
	"errors"
	"fmt"
	"strings"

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
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/poll"
)

// Reconcile returns when nodes can count on a firewall.
func (f *Firewalls) Reconcile(ctx context.Context, s *shoot.Shoot, api *metal.Client, nodeNetworkID string) error {
	f.shoot, f.api, f.nodeNetworkID = s, api, nodeNetworkID
	// The firewall stays allocated during hibernation, and its manager is on the way down. Changes wait for the wake-up.
	if shoot.PhaseOf(f.Cluster.Shoot).WantsHibernation() {
		return nil
	}
	for _, step := range []func(context.Context) error{
		f.requireHMAC, f.applyFirewall, f.waitForFirstFirewall, f.replaceAdoptedFirewalls, f.restartFirewallControllers,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Settle follows the machines, which a firewall that lacks a spare server must not hold up. It then
// publishes the firewalls' addresses.
func (f *Firewalls) Settle(ctx context.Context) error {
	if shoot.PhaseOf(f.Cluster.Shoot).WantsHibernation() {
		return nil
	}
	if firewall.DeferredStrategy(f.deployment) != "" {
		if err := f.applyFirewall(ctx); err != nil {
			return err
		}
	}
	hasAddresses := func(fw firewallv2.Firewall) bool { return f.isCurrent(fw) && len(fw.Status.FirewallNetworks) > 0 }
	if err := f.waitForFirewallMachines(ctx, f.deployment.Spec.Replicas, hasAddresses); err != nil {
		return err
	}
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error { return f.Egress.Publish(ctx, f.Cluster, f.deployment) })
}

// applyFirewall writes the FirewallDeployment if it differs. The first write fails until the tokens that the manager
// asks for are issued.
func (f *Firewalls) applyFirewall(ctx context.Context) error {
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error {
		live, err := firewall.Get(ctx, f.Live, f.Worker.Namespace)
		switch {
		case err != nil:
			return err
		case live == nil || isHeld(live):
			if err := f.createFirewall(ctx); err != nil || !firewall.AwaitsUpdate(f.shoot, f.deployment) {
				return err
			}
			// A request that came along in a migration goes into the roll that replaces the adopted firewall.
			live = f.deployment
		case live.DeletionTimestamp != nil:
			return errors.New("the FirewallDeployment is being deleted")
		}
		update, err := f.findFirewallUpdate(ctx, live)
		if err != nil {
			return err
		}
		wanted, err := f.updatedFirewall(live, update)
		if f.deployment = wanted; err != nil || equality.Semantic.DeepEqual(live, wanted) {
			return err
		}
		if err := f.checkFirewallManager(ctx); err != nil {
			return err
		}
		// A roll must not start from a dead access. With the strategy Recreate, it would take the shoot offline.
		if len(firewall.RollingChanges(live.Spec.Template.Spec, wanted.Spec.Template.Spec)) > 0 {
			if err := f.Access.Renew(ctx, live); err != nil {
				return err
			}
			if wanted, err = f.updatedFirewall(live, update); err != nil {
				return err
			}
			f.deployment = wanted
		}
		logFirewall(ctx, wanted)
		// The lock keeps us from undoing an image update that the manager made since our read.
		if err := f.Seed.Patch(ctx, wanted, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})); err != nil {
			return explainRefusal("the FirewallDeployment", err)
		}
		f.recordFirewallChange(live, wanted)
		return nil
	})
}

func (f *Firewalls) wantedFirewall(live *firewallv2.FirewallDeployment) (*firewallv2.FirewallDeployment, error) {
	return firewall.Deployment(firewall.Values{
		Shoot:            f.shoot,
		NodeNetworkID:    f.nodeNetworkID,
		SSHPublicKey:     string(f.Worker.Spec.SSHPublicKey),
		InternalPrefixes: f.InternalPrefixes,
	}, live)
}

func logFirewall(ctx context.Context, deployment *firewallv2.FirewallDeployment) {
	spec := deployment.Spec.Template.Spec
	logf.FromContext(ctx).Info("Writing FirewallDeployment", "size", spec.Size, "image", spec.Image, "networks", spec.Networks)
}

func explainRefusal(what string, err error) error {
	if apierrors.IsInvalid(err) {
		return errorcode.Configurationf("the firewall's configuration was refused: %w", err)
	}
	return fmt.Errorf("writing %s: %w", what, err)
}

// requireHMAC explains why the manager would never start, before any machine is allocated.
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

func (f *Firewalls) waitForFirewallManager(ctx context.Context) error {
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error { return f.checkFirewallManager(ctx) })
}

// checkFirewallManager fails until the manager defaults what we write. A deployment created without that would never
// get user data.
func (f *Firewalls) checkFirewallManager(ctx context.Context) error {
	manager := &appsv1.Deployment{}
	if err := f.Seed.Get(ctx, client.ObjectKey{Namespace: f.Worker.Namespace, Name: firewallmanager.Name}, manager); err != nil {
		return fmt.Errorf("waiting for %s: %w", firewallmanager.Name, err)
	}
	if manager.Status.ReadyReplicas == 0 {
		return fmt.Errorf("waiting for %s: it has no ready replica", firewallmanager.Name)
	}
	key := client.ObjectKey{Name: firewallmanager.WebhookConfigurationName(f.Worker.Namespace)}
	if err := f.Live.Get(ctx, key, &admissionregistrationv1.MutatingWebhookConfiguration{}); err != nil {
		return fmt.Errorf("waiting for the webhooks of %s: %w", firewallmanager.Name, err)
	}
	return nil
}

// recordFirewallChange tells of a write that makes the manager replace a machine, or that leaves the strategy as it was.
func (f *Firewalls) recordFirewallChange(before, after *firewallv2.FirewallDeployment) {
	if changes := firewall.RollingChanges(before.Spec.Template.Spec, after.Spec.Template.Spec); len(changes) > 0 {
		f.Events.Record(events.FirewallRolling, after.Name, "Rolling the firewall: %s", strings.Join(changes, ", "))
	}
	if reason := firewall.DeferredStrategy(after); reason != "" {
		f.Events.Record(events.FirewallStrategyKept, after.Name, "%s", reason)
	} else if f.shoot.Firewall.UpdateStrategy == "" && firewall.Recreates(after) {
		f.Events.Record(events.FirewallStrategyKept, after.Name+"/unset", "firewall.updateStrategy is not set, so the firewall keeps Recreate")
	}
}
