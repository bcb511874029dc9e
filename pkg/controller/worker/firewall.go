package worker

import (
	"context"
	"errors"
	"fmt"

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
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// reconcileFirewall returns when nodes can count on a firewall.
func (d *delegate) reconcileFirewall(ctx context.Context) error {
	// The firewall stays allocated during hibernation, and its manager is on the way down. Changes wait for the wake-up.
	if shoot.PhaseOf(d.cluster.Shoot).WantsHibernation() {
		return nil
	}
	for _, step := range []func(context.Context) error{
		d.requireHMAC, d.applyFirewall, d.waitForFirstFirewall, d.replaceAdoptedFirewalls, d.restartFirewallControllers,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// settleFirewall follows the machines, which a firewall that lacks a spare server must not hold up. It then
// publishes the firewalls' addresses.
func (d *delegate) settleFirewall(ctx context.Context) error {
	if shoot.PhaseOf(d.cluster.Shoot).WantsHibernation() {
		return nil
	}
	if firewall.DeferredStrategy(d.firewall) != "" {
		if err := d.applyFirewall(ctx); err != nil {
			return err
		}
	}
	hasAddresses := func(fw firewallv2.Firewall) bool { return d.isCurrent(fw) && len(fw.Status.FirewallNetworks) > 0 }
	if err := d.waitForFirewallMachines(ctx, d.firewall.Spec.Replicas, hasAddresses); err != nil {
		return err
	}
	return untilDone(ctx, stepTimeout, func(ctx context.Context) error { return d.egress.Publish(ctx, d.cluster, d.firewall) })
}

// applyFirewall writes the FirewallDeployment if it differs. The first write fails until the tokens that the manager
// asks for are issued.
func (d *delegate) applyFirewall(ctx context.Context) error {
	return untilDone(ctx, stepTimeout, func(ctx context.Context) error {
		live, err := firewall.Get(ctx, d.seed.live, d.shoot.Namespace)
		switch {
		case err != nil:
			return err
		case live == nil || isHeld(live):
			if err := d.createFirewall(ctx); err != nil || !firewall.AwaitsUpdate(d.shoot, d.firewall) {
				return err
			}
			// A request that came along in a migration goes into the roll that replaces the adopted firewall.
			live = d.firewall
		case live.DeletionTimestamp != nil:
			return errors.New("the FirewallDeployment is being deleted")
		}
		update, err := d.findFirewallUpdate(ctx, live)
		if err != nil {
			return err
		}
		wanted, err := d.updatedFirewall(live, update)
		if d.firewall = wanted; err != nil || equality.Semantic.DeepEqual(live, wanted) {
			return err
		}
		if err := d.seed.checkFirewallManager(ctx, d.shoot.Namespace); err != nil {
			return err
		}
		// A roll must not start from a dead access. With the strategy Recreate, it would take the shoot offline.
		if len(firewall.RollingChanges(live.Spec.Template.Spec, wanted.Spec.Template.Spec)) > 0 {
			if err := d.access.Renew(ctx, live); err != nil {
				return err
			}
			if wanted, err = d.updatedFirewall(live, update); err != nil {
				return err
			}
			d.firewall = wanted
		}
		logFirewall(ctx, wanted)
		// The lock keeps us from undoing an image update that the manager made since our read.
		if err := d.seed.client.Patch(ctx, wanted, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})); err != nil {
			return explainRefusal("the FirewallDeployment", err)
		}
		d.recordFirewallChange(live, wanted)
		return nil
	})
}

func (d *delegate) wantedFirewall(live *firewallv2.FirewallDeployment) (*firewallv2.FirewallDeployment, error) {
	return firewall.Deployment(firewall.Values{
		Shoot:            d.shoot,
		NodeNetworkID:    d.nodeNetworkID,
		SSHPublicKey:     string(d.worker.Spec.SSHPublicKey),
		InternalPrefixes: d.config.FirewallInternalPrefixes,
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
func (d *delegate) requireHMAC(ctx context.Context) error {
	secret, err := kubernetesutils.GetSecretByReference(ctx, d.seed.client, &d.worker.Spec.SecretRef)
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

func (s seedAccess) waitForFirewallManager(ctx context.Context, namespace string) error {
	return untilDone(ctx, stepTimeout, func(ctx context.Context) error { return s.checkFirewallManager(ctx, namespace) })
}

// checkFirewallManager fails until the manager defaults what we write. A deployment created without that would never
// get user data.
func (s seedAccess) checkFirewallManager(ctx context.Context, namespace string) error {
	manager := &appsv1.Deployment{}
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: firewallmanager.Name}, manager); err != nil {
		return fmt.Errorf("waiting for %s: %w", firewallmanager.Name, err)
	}
	if manager.Status.ReadyReplicas == 0 {
		return fmt.Errorf("waiting for %s: it has no ready replica", firewallmanager.Name)
	}
	key := client.ObjectKey{Name: firewallmanager.WebhookConfigurationName(namespace)}
	if err := s.live.Get(ctx, key, &admissionregistrationv1.MutatingWebhookConfiguration{}); err != nil {
		return fmt.Errorf("waiting for the webhooks of %s: %w", firewallmanager.Name, err)
	}
	return nil
}
