package firewall

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/utils"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/poll"
)

// createDeployment writes a shoot's first FirewallDeployment in this seed. It first adopts the firewalls that already
// run, because a FirewallSet that finds no Firewall allocates a new one.
func (f *Firewalls) createDeployment(ctx context.Context) error {
	running, state, err := f.findFirewalls(ctx)
	if err != nil {
		return err
	}
	wanted, err := firewall.Deployment(f.values, firewall.Predecessor(f.values.Shoot, state, running))
	if err != nil {
		return err
	}
	if err := poll.Until(ctx, poll.StepTimeout, f.checkFirewallManager); err != nil {
		return err
	}
	if err := f.releaseOrphans(ctx); err != nil {
		return err
	}
	for _, machine := range running {
		if err := f.adopt(ctx, machine, firewall.Adopted(machine, wanted)); err != nil {
			return err
		}
	}

	logWrite(ctx, wanted)
	if err := f.Seed.Create(ctx, wanted); err != nil {
		return explainRefusal("the FirewallDeployment", err)
	}
	f.deployment = wanted
	if spec := wanted.Spec.Template.Spec; len(running) == 0 {
		f.Events.Record(events.FirewallRequested, wanted.Name, "Requested a firewall of size %s with image %s in the networks %s", spec.Size, spec.Image, firewall.NetworkSet(spec))
	}
	return nil
}

// findFirewalls returns the firewalls that metal-api holds, and the stored state. Only the former may be adopted:
// a stored Firewall whose machine is gone would get a new one.
func (f *Firewalls) findFirewalls(ctx context.Context) ([]metal.Machine, firewall.State, error) {
	infrastructure, err := firewall.GetInfrastructure(ctx, f.Live, f.Cluster)
	if err != nil {
		return nil, nil, err
	}
	state, err := firewall.ReadState(infrastructure)
	if err != nil {
		logf.FromContext(ctx).Error(err, "Skipping an unreadable part of the Infrastructure's state")
	}
	running, err := f.api.Firewalls(ctx, f.values.Shoot.Owner)
	if err != nil {
		return nil, nil, fmt.Errorf("searching for the shoot's firewall: %w", err)
	}
	if len(running) > 0 {
		return running, state, nil
	}

	serving, err := f.api.FirewallsOfNetwork(ctx, f.values.Shoot.Owner, f.values.NodeNetworkID)
	if err != nil {
		return nil, nil, fmt.Errorf("searching for the node network's firewall: %w", err)
	}
	// The search by tag can come back empty by mistake.
	if own := slices.DeleteFunc(slices.Clone(serving), func(m metal.Machine) bool { return !m.IsFirewallOf(f.values.Shoot.Owner) }); len(own) > 0 {
		return own, state, nil
	}
	// Another shoot may have moved in since the Infrastructure accepted the network.
	if err := f.values.Shoot.Owner.CheckNoForeignFirewall(serving); err != nil {
		return nil, nil, err
	}
	if len(serving) > 0 && !extensionscontroller.IsCreationInProcess(f.Cluster) {
		return nil, nil, errorcode.Errorf(gardencorev1beta1.ErrorInfraDependencies,
			"firewall %s (machine %s) serves the node network but lacks the tag %s, so it is not adopted and no other is allocated; tag it or free it, and retry",
			serving[0].Name, serving[0].ID, f.values.Shoot.Owner.Tag())
	}
	return nil, state, nil
}

// adopt creates the Firewall of a running machine, and waits for firewall-controller-manager's finalizer on it.
// From then on a FirewallSet finds the Firewall, and its deletion frees the machine.
func (f *Firewalls) adopt(ctx context.Context, machine metal.Machine, wanted *firewallv2.Firewall) error {
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error {
		fw := &firewallv2.Firewall{}
		err := f.Live.Get(ctx, client.ObjectKeyFromObject(wanted), fw)
		switch {
		case apierrors.IsNotFound(err):
			if err := f.Seed.Create(ctx, wanted.DeepCopy()); err != nil {
				return explainRefusal("Firewall "+wanted.Name, err)
			}
			f.Events.Record(events.FirewallAdopted, wanted.Name, "Adopted the running firewall %s, machine %s", machine.Name, machine.ID)
		case err != nil:
			return err
		case fw.DeletionTimestamp != nil:
			return errorcode.Errorf(gardencorev1beta1.ErrorRetryableInfraDependencies, "waiting for %s to free firewall %s", firewallmanager.Name, fw.Name)
		case !firewall.IsAdopted(*fw):
			patch := client.MergeFrom(fw.DeepCopy())
			fw.Labels = utils.MergeStringMaps(fw.Labels, wanted.Labels)
			firewall.MarkAdopted(fw)
			if err := f.Seed.Patch(ctx, fw, patch); err != nil {
				return explainRefusal("Firewall "+fw.Name, err)
			}
		}
		if !controllerutil.ContainsFinalizer(fw, firewallv2.FinalizerName) {
			return fmt.Errorf("waiting for %s to take up Firewall %s", firewallmanager.Name, wanted.Name)
		}
		return nil
	})
}

// replaceAdoptedFirewalls rolls the adopted firewalls and waits until they are freed. They cannot reach this seed, so
// they never become ready and have dropped the shoot's rules. Yet traffic prefers their route while they run.
func (f *Firewalls) replaceAdoptedFirewalls(ctx context.Context) error {
	return poll.Until(ctx, installationTimeout, func(ctx context.Context) error {
		firewalls, err := firewall.List(ctx, f.Live, f.Worker.Namespace)
		if err != nil || !slices.ContainsFunc(firewalls, firewall.IsAdopted) {
			return err
		}
		var adopted []string
		for _, fw := range firewalls {
			if !firewall.IsAdopted(fw) {
				continue
			}
			adopted = append(adopted, fw.Name)
			if err := f.rollSetOf(ctx, fw); err != nil {
				return err
			}
		}
		return cmp.Or(checkOneIsReady(firewalls), fmt.Errorf("waiting for %s to free the adopted firewall %s", firewallmanager.Name, strings.Join(adopted, ", ")))
	})
}

// checkOneIsReady fails until a firewall that is not adopted is ready.
func checkOneIsReady(firewalls []firewallv2.Firewall) error {
	progress := "it is not requested yet"
	for _, fw := range firewalls {
		switch status := firewallv2.EvaluateFirewallStatus(&fw, 0, 0); {
		case fw.DeletionTimestamp != nil, firewall.IsAdopted(fw):
		case status.Result == firewallv2.FirewallStatusReady:
			return nil
		default:
			progress = "Firewall " + fw.Name + ": " + status.Reason
		}
	}
	return cmp.Or(refusedAllocation(firewalls), fmt.Errorf("waiting for the new firewall: %s", progress))
}

// rollSetOf requests a roll of the Firewall's set. A repetition is harmless: only the latest set rolls, and the
// set that follows owns no adopted Firewall.
func (f *Firewalls) rollSetOf(ctx context.Context, fw firewallv2.Firewall) error {
	if fw.DeletionTimestamp != nil {
		return nil
	}
	owner := metav1.GetControllerOf(&fw)
	if owner == nil {
		return fmt.Errorf("waiting for a FirewallSet to adopt Firewall %s", fw.Name)
	}
	set := &firewallv2.FirewallSet{}
	if err := f.Live.Get(ctx, client.ObjectKey{Namespace: fw.Namespace, Name: owner.Name}, set); err != nil || firewallv2.IsAnnotationTrue(set, firewallv2.RollSetAnnotation) {
		return err
	}
	if err := firewall.RequestRoll(ctx, f.Seed, set); err != nil {
		return err
	}
	f.Events.Record(events.FirewallRolling, set.Name, "Rolling the firewall: the adopted %s cannot report to this seed", fw.Name)
	return nil
}
