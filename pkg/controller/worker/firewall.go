package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gardener/gardener/extensions/pkg/util"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/gardener/gardener/pkg/utils/retry"
	"github.com/go-logr/logr"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	firewallPollInterval = time.Second
	firewallTimeout      = 3 * time.Minute
)

// reconcileFirewall writes the FirewallDeployment if it differs. It retries, because every write passes the manager's
// webhooks, and the first one fails until the tokens that it asks for are issued.
func (d *delegate) reconcileFirewall(ctx context.Context) error {
	if err := d.requireHMAC(ctx); err != nil {
		return err
	}
	values := firewall.Values{
		Shoot:            d.shoot,
		NodeNetworkID:    d.nodeNetworkID,
		SSHPublicKey:     string(d.worker.Spec.SSHPublicKey),
		InternalPrefixes: d.config.FirewallInternalPrefixes,
	}
	return retry.UntilTimeout(ctx, firewallPollInterval, firewallTimeout, func(ctx context.Context) (bool, error) {
		live, err := firewall.Get(ctx, d.seed.live, d.shoot.Namespace)
		if err != nil {
			return retry.MinorError(err)
		}
		if live != nil && live.DeletionTimestamp != nil {
			return retry.MinorError(errors.New("the FirewallDeployment is being deleted"))
		}
		wanted, err := firewall.Deployment(values, live)
		if err != nil {
			return retry.SevereError(err)
		}
		switch err := d.seed.writeFirewall(ctx, live, wanted); {
		case apierrors.IsInvalid(err):
			return retry.SevereError(errorcode.Configurationf("the firewall's configuration was refused: %w", err))
		case err != nil:
			return retry.MinorError(fmt.Errorf("writing the FirewallDeployment: %w", err))
		}
		d.recordFirewall(live, wanted)
		return retry.Ok()
	})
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

func (s seedAccess) writeFirewall(ctx context.Context, live, wanted *firewallv2.FirewallDeployment) error {
	if equality.Semantic.DeepEqual(live, wanted) {
		return nil
	}
	if err := s.checkFirewallManager(ctx, wanted.Namespace); err != nil {
		return err
	}
	spec := wanted.Spec.Template.Spec
	logf.FromContext(ctx).Info("Writing FirewallDeployment", "size", spec.Size, "image", spec.Image, "networks", spec.Networks)
	if live == nil {
		return s.client.Create(ctx, wanted)
	}
	// The lock keeps us from undoing an image update that the manager made since our read.
	return s.client.Patch(ctx, wanted, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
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

// waitForFirewallMachine holds the workers back while the shoot has no firewall at all. They could not join, and would
// be freed and allocated again at every creation timeout.
func (s seedAccess) waitForFirewallMachine(ctx context.Context, namespace string) error {
	return retry.UntilTimeout(ctx, firewallPollInterval, firewallTimeout, func(ctx context.Context) (bool, error) {
		firewalls := &firewallv2.FirewallList{}
		if err := s.client.List(ctx, firewalls, client.InNamespace(namespace)); err != nil {
			return retry.MinorError(err)
		}
		var refusal error
		for _, fw := range firewalls.Items {
			created := fw.Status.Conditions.Get(firewallv2.FirewallCreated)
			switch {
			case fw.Status.MachineStatus != nil, created != nil && created.Status == firewallv2.ConditionTrue:
				return retry.Ok()
			case created != nil && created.Status == firewallv2.ConditionFalse:
				refusal = fmt.Errorf("no machine of size %s for the firewall in partition %s: %s", fw.Spec.Size, fw.Spec.Partition, created.Message)
			}
		}
		if refusal != nil {
			return retry.SevereError(util.DetermineError(refusal, metal.KnownCodes()))
		}
		return retry.MinorError(fmt.Errorf("waiting for %s to allocate the firewall", firewallmanager.Name))
	})
}

// deleteFirewall returns once every firewall is freed, since the manager is removed next.
func (s seedAccess) deleteFirewall(ctx context.Context, log logr.Logger, namespace string) error {
	log.Info("Deleting FirewallDeployment")
	deployment := &firewallv2.FirewallDeployment{ObjectMeta: metav1.ObjectMeta{Name: firewall.DeploymentName, Namespace: namespace}}
	if err := kubernetesutils.DeleteObject(ctx, s.client, deployment); err != nil {
		return fmt.Errorf("deleting the FirewallDeployment: %w", err)
	}
	return retry.UntilTimeout(ctx, firewallPollInterval, firewallTimeout, func(ctx context.Context) (bool, error) {
		if live, err := firewall.Get(ctx, s.live, namespace); err != nil {
			return retry.MinorError(err)
		} else if live != nil {
			return retry.MinorError(fmt.Errorf("waiting for %s to free the firewall", firewallmanager.Name))
		}
		// Sets and Firewalls without an owner outlive the deployment, and would keep their machines.
		sets, firewalls := &firewallv2.FirewallSetList{}, &firewallv2.FirewallList{}
		if err := errors.Join(
			s.client.DeleteAllOf(ctx, &firewallv2.FirewallSet{}, client.InNamespace(namespace)),
			s.client.DeleteAllOf(ctx, &firewallv2.Firewall{}, client.InNamespace(namespace)),
			s.live.List(ctx, sets, client.InNamespace(namespace)),
			s.live.List(ctx, firewalls, client.InNamespace(namespace)),
		); err != nil {
			return retry.MinorError(err)
		}
		if len(sets.Items)+len(firewalls.Items) > 0 {
			return retry.MinorError(fmt.Errorf("waiting for %s to remove %d FirewallSet(s) and %d Firewall(s)", firewallmanager.Name, len(sets.Items), len(firewalls.Items)))
		}
		return retry.Ok()
	})
}
