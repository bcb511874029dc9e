package fakeseed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/metal-go/api/models"
	metalnet "github.com/metal-stack/metal-lib/pkg/net"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

// firewallControllerManager fakes that program, and also the status that the firewalls report to it.
type firewallControllerManager struct {
	client  client.Client
	servers firewallServers
	// userData connects a firewall to this seed. A running firewall cannot be connected to another.
	userData string
	names    Names
	cache    laggingCache
}

type firewallObjects struct {
	deployments []*firewallv2.FirewallDeployment
	sets        []*firewallv2.FirewallSet
	firewalls   []*firewallv2.Firewall
}

func listFirewallObjects(ctx context.Context, c client.Client) (all firewallObjects, err error) {
	var errs [3]error
	all.deployments, errs[0] = List[*firewallv2.FirewallDeployment](ctx, c, &firewallv2.FirewallDeploymentList{})
	all.sets, errs[1] = List[*firewallv2.FirewallSet](ctx, c, &firewallv2.FirewallSetList{})
	all.firewalls, errs[2] = List[*firewallv2.Firewall](ctx, c, &firewallv2.FirewallList{})
	return all, errors.Join(errs[:]...)
}

func ownedBy[Object client.Object](owner client.Object, objects []Object) []Object {
	return lists.Where(objects, func(object Object) bool { return metav1.IsControlledBy(object, owner) })
}

// turn reconciles Firewalls, then sets, then deployments. A change of a deployment thus needs one turn for each level.
func (m *firewallControllerManager) turn(ctx context.Context) error {
	if err := m.client.Get(ctx, client.ObjectKey{Name: firewallmanager.Name}, &appsv1.Deployment{}); err != nil {
		return client.IgnoreNotFound(err)
	}
	all, err := listFirewallObjects(ctx, m.client)
	if err != nil {
		return err
	}
	if err := errors.Join(
		m.cache.check(all),
		lists.Each(all.firewalls, func(fw *firewallv2.Firewall) error { return m.reconcileFirewall(ctx, fw) }),
		lists.Each(all.sets, func(set *firewallv2.FirewallSet) error { return m.reconcileSet(ctx, set, all.firewalls) }),
		lists.Each(all.deployments, func(d *firewallv2.FirewallDeployment) error {
			return m.reconcileDeployment(ctx, d, ownedBy(d, all.sets))
		}),
		lists.Each(all.deployments, func(d *firewallv2.FirewallDeployment) error { return m.publishEgressCIDRs(ctx, d, all.firewalls) }),
	); err != nil {
		return err
	}
	// In a real seed the garbage collector races with this controller. Running it second is the worse outcome.
	return collectFirewallGarbage(ctx, m.client, all)
}

func (m *firewallControllerManager) reconcileFirewall(ctx context.Context, fw *firewallv2.Firewall) error {
	machines := m.servers.find(fw.Name)
	if isDeleted(fw) {
		if !controllerutil.ContainsFinalizer(fw, firewallv2.FinalizerName) {
			return nil
		}
		return errors.Join(lists.Each(machines, func(found *models.V1MachineResponse) error {
			return m.servers.free(*found.ID)
		}), removeFinalizer(ctx, m.client, fw, firewallv2.FinalizerName))
	}
	if err := addFinalizer(ctx, m.client, fw, firewallv2.FinalizerName); err != nil {
		return err
	}

	before := fw.Status.DeepCopy()
	fw.Status.ShootAccess = &firewallv2.ShootAccess{GenericKubeconfigSecretName: v1beta1constants.SecretNameGenericTokenKubeconfig}
	setConditions(fw, true, firewallv2.FirewallCreated)
	if len(machines) == 0 {
		fw.Status.Phase = firewallv2.FirewallPhaseCreating
		if err := m.servers.allocate(fw.Name, fw.Spec); err != nil {
			return err
		}
	} else {
		allocation := machines[0].Allocation
		fw.Status.Phase = firewallv2.FirewallPhaseRunning
		fw.Status.MachineStatus = &firewallv2.MachineStatus{
			MachineID: *machines[0].ID, Liveliness: "Alive", AllocationTimestamp: metav1.NewTime(time.Time(*allocation.Created)).Rfc3339Copy(),
		}
		fw.Status.FirewallNetworks = nil
		for _, network := range allocation.Networks {
			fw.Status.FirewallNetworks = append(fw.Status.FirewallNetworks, firewallv2.FirewallNetwork{
				ASN: network.Asn, IPs: network.Ips, Nat: network.Nat, NetworkID: network.Networkid, NetworkType: network.Networktype, Vrf: network.Vrf,
			})
		}
		setConditions(fw, true, firewallv2.FirewallReady)
		setConditions(fw, allocation.UserData == m.userData, firewallv2.FirewallControllerConnected,
			firewallv2.FirewallControllerSeedConnected, firewallv2.FirewallDistanceConfigured, firewallv2.FirewallProvisioned)
	}
	if equality.Semantic.DeepEqual(*before, fw.Status) {
		return nil
	}
	return m.client.Status().Update(ctx, fw)
}

func setConditions(fw *firewallv2.Firewall, holds bool, types ...firewallv2.ConditionType) {
	status := firewallv2.ConditionFalse
	if holds {
		status = firewallv2.ConditionTrue
	}
	for _, conditionType := range types {
		if current := fw.Status.Conditions.Get(conditionType); current == nil || current.Status != status {
			fw.Status.Conditions.Set(firewallv2.NewCondition(conditionType, status, "Fake", ""))
		}
	}
}

// IsFirewallReady judges a Firewall as firewall-controller-manager does.
func IsFirewallReady(fw *firewallv2.Firewall) bool {
	return firewallv2.EvaluateFirewallStatus(fw, 0, 0).Result == firewallv2.FirewallStatusReady
}

// finalize deletes the dependents of an object in deletion, unless its finalizer was taken away.
func finalize[Object client.Object](ctx context.Context, c client.Client, owner client.Object, dependents []Object) error {
	if len(dependents) > 0 && controllerutil.ContainsFinalizer(owner, firewallv2.FinalizerName) {
		return deleteAll(ctx, c, dependents)
	}
	return removeFinalizer(ctx, c, owner, firewallv2.FinalizerName)
}

func (m *firewallControllerManager) reconcileSet(ctx context.Context, set *firewallv2.FirewallSet, firewalls []*firewallv2.Firewall) error {
	firewalls = lists.Where(firewalls, func(fw *firewallv2.Firewall) bool {
		return labels.SelectorFromSet(set.Spec.Selector).Matches(labels.Set(fw.Labels))
	})
	if isDeleted(set) {
		return finalize(ctx, m.client, set, ownedBy(set, firewalls))
	}
	if err := errors.Join(
		addFinalizer(ctx, m.client, set, firewallv2.FinalizerName),
		lists.Each(firewalls, func(fw *firewallv2.Firewall) error { return m.adopt(ctx, set, fw) }),
	); err != nil {
		return err
	}

	owned := ownedBy(set, firewalls)
	if len(owned) < set.Spec.Replicas {
		fw := &firewallv2.Firewall{
			ObjectMeta: metav1.ObjectMeta{Name: m.names.next(set.Namespace + "-firewall"), Labels: labels.Merge(set.Spec.Template.Labels, set.Labels)},
			Spec:       set.Spec.Template.Spec,
		}
		fw.OwnerReferences = controlledBy(set, "FirewallSet")
		return m.client.Create(ctx, fw)
	}
	firewallv2.SortFirewallsByImportance(owned)
	if err := deleteAll(ctx, m.client, owned[set.Spec.Replicas:]); err != nil {
		return err
	}
	status := firewallv2.FirewallSetStatus{TargetReplicas: set.Spec.Replicas, ReadyReplicas: len(lists.Where(owned[:set.Spec.Replicas], IsFirewallReady))}
	if set.Status == status {
		return nil
	}
	set.Status = status
	return m.client.Status().Update(ctx, set)
}

// adopt takes a Firewall that has no owner, and overwrites the spec of all that the set owns.
func (m *firewallControllerManager) adopt(ctx context.Context, set *firewallv2.FirewallSet, fw *firewallv2.Firewall) error {
	ownerless := metav1.GetControllerOf(fw) == nil
	outdated := metav1.IsControlledBy(fw, set) && !equality.Semantic.DeepEqual(fw.Spec, set.Spec.Template.Spec)
	if isDeleted(fw) || !ownerless && !outdated {
		return nil
	}
	fw.OwnerReferences, fw.Spec = controlledBy(set, "FirewallSet"), set.Spec.Template.Spec
	return m.client.Update(ctx, fw)
}

func controlledBy(owner client.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, firewallv2.GroupVersion.WithKind(kind))}
}

func (m *firewallControllerManager) reconcileDeployment(ctx context.Context, deployment *firewallv2.FirewallDeployment, owned []*firewallv2.FirewallSet) error {
	if isDeleted(deployment) {
		return finalize(ctx, m.client, deployment, owned)
	}
	// The real program sets the user data in its webhook. Here it is written together with the finalizer.
	template := &deployment.Spec.Template
	template.Spec.Userdata = cmp.Or(template.Spec.Userdata, m.userData)
	if err := addFinalizer(ctx, m.client, deployment, firewallv2.FinalizerName); err != nil {
		return err
	}
	if len(owned) == 0 {
		return m.createSet(ctx, deployment, 0)
	}

	slices.SortFunc(owned, func(a, b *firewallv2.FirewallSet) int { return cmp.Compare(revision(b), revision(a)) })
	latest := owned[0]
	switch {
	case needsRoll(latest, template.Spec):
		return m.createSet(ctx, deployment, revision(latest)+1)
	case !equality.Semantic.DeepEqual(latest.Spec.Template, *template):
		latest.Spec.Template = *template
		return m.client.Update(ctx, latest)
	case latest.Status.ReadyReplicas == latest.Spec.Replicas:
		if err := deleteAll(ctx, m.client, owned[1:]); err != nil {
			return err
		}
	}
	status := firewallv2.FirewallDeploymentStatus{
		TargetReplicas: deployment.Spec.Replicas, ReadyReplicas: latest.Status.ReadyReplicas, ObservedRevision: revision(latest), Conditions: firewallv2.Conditions{},
	}
	if equality.Semantic.DeepEqual(deployment.Status, status) {
		return nil
	}
	deployment.Status = status
	return m.client.Status().Update(ctx, deployment)
}

// publishEgressCIDRs writes the firewalls' external IPs and the Infrastructure's egress IPs to its status.
func (m *firewallControllerManager) publishEgressCIDRs(ctx context.Context, deployment *firewallv2.FirewallDeployment, firewalls []*firewallv2.Firewall) error {
	infrastructures, err := List[*extensionsv1alpha1.Infrastructure](ctx, m.client, &extensionsv1alpha1.InfrastructureList{})
	if err != nil || isDeleted(deployment) {
		return err
	}
	return lists.Each(infrastructures, func(infrastructure *extensionsv1alpha1.Infrastructure) error {
		var config metalv1alpha1.InfrastructureConfig
		if err := json.Unmarshal(infrastructure.Spec.ProviderConfig.Raw, &config); err != nil {
			return err
		}
		var ips, cidrs []string
		for _, rule := range config.Firewall.EgressRules {
			ips = append(ips, rule.IPs...)
		}
		for _, fw := range firewalls {
			for _, network := range fw.Status.FirewallNetworks {
				if *network.NetworkType == metalnet.External {
					ips = append(ips, network.IPs...)
				}
			}
		}
		for _, ip := range ips {
			cidrs = append(cidrs, ip+"/32")
		}
		if slices.Sort(cidrs); slices.Equal(cidrs, infrastructure.Status.EgressCIDRs) {
			return nil
		}
		patch := client.MergeFrom(infrastructure.DeepCopy())
		infrastructure.Status.EgressCIDRs = cidrs
		return m.client.Status().Patch(ctx, infrastructure, patch)
	})
}

func needsRoll(set *firewallv2.FirewallSet, wanted firewallv2.FirewallSpec) bool {
	running := set.Spec.Template.Spec
	return firewallv2.IsAnnotationTrue(set, firewallv2.RollSetAnnotation) ||
		running.Size != wanted.Size || running.Image != wanted.Image || !sets.New(running.Networks...).Equal(sets.New(wanted.Networks...))
}

func revision(set *firewallv2.FirewallSet) int {
	number, _ := strconv.Atoi(set.Annotations[firewallv2.RevisionAnnotation])
	return number
}

func (m *firewallControllerManager) createSet(ctx context.Context, deployment *firewallv2.FirewallDeployment, revision int) error {
	return m.client.Create(ctx, &firewallv2.FirewallSet{
		ObjectMeta: metav1.ObjectMeta{
			Name:            m.names.next(deployment.Name),
			Labels:          maps.Clone(deployment.Labels),
			Annotations:     map[string]string{firewallv2.RevisionAnnotation: fmt.Sprint(revision)},
			OwnerReferences: controlledBy(deployment, "FirewallDeployment"),
		},
		Spec: firewallv2.FirewallSetSpec{Replicas: deployment.Spec.Replicas, Selector: deployment.Spec.Template.Labels, Template: deployment.Spec.Template},
	})
}
