package seedaccess

import (
	"context"
	"fmt"
	"strings"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	clientevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// Renewer rewrites the user data for new firewalls. firewall-controller-manager writes that only once, when it admits
// a FirewallDeployment.
type Renewer struct {
	Seed client.Client
	// Live bypasses the cache.
	Live     client.Reader
	Recorder clientevents.EventRecorder
	// OwnHost is the host under which the provider reaches the seed's API server. See URL.
	OwnHost string
}

// Renew gives the deployment and its sets the seed's present address and CA, and a token that the seed accepts. It
// updates the deployment that is passed in. A change of the user data rolls nothing, and reaches no running firewall.
func (r Renewer) Renew(ctx context.Context, deployment *firewallv2.FirewallDeployment) error {
	stored, found := firewall.SeedAccessIn(deployment.Spec.Template.Spec.Userdata)
	if !found {
		return nil
	}
	server, err := URL(ctx, r.Live, r.OwnHost)
	if err != nil {
		return err
	}
	secret, err := r.workingSecret(ctx, deployment.Namespace)
	if err != nil {
		return err
	}
	current := firewall.SeedAccess{Server: server, CA: string(secret.Data[corev1.ServiceAccountRootCAKey]), Token: string(secret.Data[corev1.ServiceAccountTokenKey])}
	if stored != current {
		if err := r.renewDeployment(ctx, deployment, current); err != nil {
			return fmt.Errorf("renewing the user data of the FirewallDeployment: %w", err)
		}
	}
	return r.renewSets(ctx, deployment)
}

// renewDeployment reads the deployment again, because the wait for a token takes seconds.
func (r Renewer) renewDeployment(ctx context.Context, deployment *firewallv2.FirewallDeployment, current firewall.SeedAccess) error {
	live := &firewallv2.FirewallDeployment{}
	if err := r.Live.Get(ctx, client.ObjectKeyFromObject(deployment), live); err != nil {
		return err
	}
	spec := &live.Spec.Template.Spec
	if stored, _ := firewall.SeedAccessIn(spec.Userdata); stored != current {
		patch := client.MergeFromWithOptions(live.DeepCopy(), client.MergeFromWithOptimisticLock{})
		userData, err := firewall.WithSeedAccess(spec.Userdata, current)
		if err != nil {
			return err
		}
		spec.Userdata = userData
		firewall.MarkRenewed(live)
		if err := r.Seed.Patch(ctx, live, patch); err != nil {
			return err
		}
		events.For(r.Recorder, live).Record(events.FirewallAccessRenewed, fmt.Sprint(live.Name, "/", live.Generation),
			"Renewed the seed's %s in the user data for new firewalls", strings.Join(stored.ChangesTo(current), " and "))
	}
	*deployment = *live
	return nil
}

// renewSets copies the user data to all sets. firewall-controller-manager updates only the latest, but during a roll an
// older set also replaces a firewall that it loses.
func (r Renewer) renewSets(ctx context.Context, deployment *firewallv2.FirewallDeployment) error {
	sets, err := firewall.ListSets(ctx, r.Seed, deployment.Namespace)
	if err != nil {
		return err
	}
	userData := deployment.Spec.Template.Spec.Userdata
	for _, set := range sets {
		if set.DeletionTimestamp != nil || set.Spec.Template.Spec.Userdata == userData {
			continue
		}
		patch := client.MergeFrom(set.DeepCopy())
		set.Spec.Template.Spec.Userdata = userData
		if err := r.Seed.Patch(ctx, &set, patch); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("renewing the user data of FirewallSet %s: %w", set.Name, err)
		}
	}
	return nil
}
