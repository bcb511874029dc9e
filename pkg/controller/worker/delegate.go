package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	workerfirewall "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker/firewall"
)

// delegate serves Gardener's generic actuator during one reconcile of a Worker. All pools are resolved when it is made,
// so that a mistake in any of them fails the reconcile before anything is written.
type delegate struct {
	*Actuator
	noDeleteHooks

	worker    *extensionsv1alpha1.Worker
	cluster   *extensionscontroller.Cluster
	events    events.Recorder
	firewalls *workerfirewall.Firewalls

	shoot         *shoot.Shoot
	api           *metal.Client
	nodeNetworkID string
	pools         []machines.Pool
	storedImages  []metalv1alpha1.MachineImage
	usedImages    []metalv1alpha1.MachineImage
	// storedMachines is the state from the previous seed. It is empty except in a restore.
	storedMachines *shootstate.MachineState
	// initialLayouts is what machines.AnnotationInitialLayouts should hold.
	initialLayouts map[string][]string
	classesWritten bool
}

// WorkerDelegate implements genericactuator.DelegateFactory.
func (a *Actuator) WorkerDelegate(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) (genericactuator.WorkerDelegate, error) {
	if w.DeletionTimestamp != nil {
		return &deletionDelegate{actuator: a, namespace: w.Namespace, cluster: cluster}, nil
	}
	return a.newDelegate(ctx, w, cluster)
}

func (a *Actuator) newDelegate(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) (*delegate, error) {
	s, err := shoot.FromCluster(cluster)
	if err != nil {
		return nil, err
	}
	var status metalv1alpha1.WorkerStatus
	if err := shoot.DecodeStored(w.Status.ProviderStatus, &status); err != nil {
		return nil, fmt.Errorf("status.providerStatus: %w", err)
	}
	d := &delegate{
		Actuator: a, worker: w, cluster: cluster, events: events.For(a.recorder, w), firewalls: a.firewallsOf(w, cluster),
		shoot: s, storedImages: status.MachineImages, initialLayouts: map[string][]string{},
	}
	if d.storedMachines, err = storedMachines(w); err != nil {
		return nil, err
	}
	if d.api, err = s.Connect(ctx, a.seed, a.options.Metal, w.Spec.SecretRef); err != nil {
		return nil, err
	}
	if err := d.checkLimits(ctx); err != nil {
		return nil, err
	}
	if d.nodeNetworkID, err = d.findNodeNetwork(ctx); err != nil {
		return nil, err
	}
	for _, pool := range w.Spec.Pools {
		if err := d.addPool(ctx, pool); err != nil {
			return nil, fmt.Errorf("worker pool %s: %w", pool.Name, err)
		}
	}
	return d, nil
}

func (d *delegate) findNodeNetwork(ctx context.Context) (string, error) {
	cidr, err := d.shoot.NodeCIDR(ctx, d.seed)
	if err != nil {
		return "", err
	}
	// An outage of metal-api must not hold up a hibernation.
	if shoot.PhaseOf(d.cluster.Shoot).WantsHibernation() {
		classes, err := d.classes(ctx, d.worker.Namespace)
		if id := machineclass.NodeNetwork(classes); id != "" || err != nil {
			return id, err
		}
	}
	network, err := d.api.NodeNetwork(ctx, d.shoot.Owner, cidr)
	return network.ID, err
}

func (d *delegate) addPool(ctx context.Context, pool extensionsv1alpha1.WorkerPool) error {
	live, err := d.liveTemplate(ctx, pool)
	if err != nil {
		return err
	}
	userData, err := worker.FetchUserData(ctx, d.seed, d.worker.Namespace, pool)
	if err != nil {
		return err
	}
	image := machines.ResolveImage(pool.MachineImage, d.options.Config.MachineImages, d.storedImages)
	if !slices.Contains(d.usedImages, image) {
		d.usedImages = append(d.usedImages, image)
	}
	resolved := machines.Pool{
		WorkerPool:    pool,
		Shoot:         d.shoot,
		Worker:        d.worker,
		LiveTemplate:  live,
		Image:         image.Image,
		NodeNetworkID: d.nodeNetworkID,
		UserData:      userData,
	}
	if err := resolved.ResolveHash(d.cluster); err != nil {
		return err
	}
	d.pools = append(d.pools, resolved)
	return nil
}

// liveTemplate returns the template of the pool's MachineDeployment, or in a restore the stored one. A new pool's is empty.
func (d *delegate) liveTemplate(ctx context.Context, pool extensionsv1alpha1.WorkerPool) (machinev1alpha1.MachineTemplateSpec, error) {
	live := &machinev1alpha1.MachineDeployment{}
	key := client.ObjectKey{Namespace: d.worker.Namespace, Name: machines.DeploymentName(d.worker.Namespace, pool.Name)}
	if err := d.live.Get(ctx, key, live); client.IgnoreNotFound(err) != nil {
		return live.Spec.Template, fmt.Errorf("reading the MachineDeployment: %w", err)
	}
	if live.Spec.Template.Spec.Class.Name == "" {
		return storedTemplate(d.storedMachines.MachineDeployments[key.Name]), nil
	}
	return live.Spec.Template, nil
}

// PreReconcileHook checks the pools. It then writes the firewall, without which no node can join, and the classes.
func (d *delegate) PreReconcileHook(ctx context.Context) error {
	refusals, err := d.checkFit(ctx)
	if err != nil {
		return err
	}
	if len(refusals) > 0 {
		return d.keepPools(ctx, refusals)
	}
	if err := d.prepareForPools(ctx); err != nil {
		return err
	}
	if i, isSet := ctx.Value(interruptKey{}).(*interrupt); isSet {
		i.afterwards = d.firewalls.Settle
	}
	// For a class that it finds new, the generic actuator waits until it sees two MachineSets. A quick roll, such as
	// that of an empty pool, is over before then, and the wait would run into its timeout.
	return d.DeployMachineClasses(ctx)
}

func (d *delegate) prepareForPools(ctx context.Context) error {
	if err := d.acceptPoolConfigs(ctx); err != nil {
		return err
	}
	return d.reconcileFirewall(ctx)
}

// DeployMachineClasses writes each pool's class and its secret.
func (d *delegate) DeployMachineClasses(ctx context.Context) error {
	if d.classesWritten {
		return nil
	}
	for _, pool := range d.pools {
		if err := d.applyClass(ctx, pool); err != nil {
			return fmt.Errorf("worker pool %s: %w", pool.Name, err)
		}
	}
	if err := d.refreshClassSecrets(ctx, d.worker.Namespace, d.cluster, d.pools); err != nil {
		return err
	}
	// The consent is published after the classes, which store it, and before the MachineDeployments, which may start a roll.
	if err := d.PublishConsent(ctx, d.worker.Namespace); err != nil {
		return err
	}
	if err := d.keepProtectedReplicas(ctx); err != nil {
		return err
	}
	for _, pool := range d.pools {
		d.recordRoll(ctx, pool)
	}
	d.classesWritten = true
	return nil
}

// GenerateMachineDeployments returns one deployment for each pool.
func (d *delegate) GenerateMachineDeployments(ctx context.Context) (worker.MachineDeployments, error) {
	var deployments worker.MachineDeployments
	settings := protection.NewSettings(d.cluster.Shoot, d.worker.Namespace, d.options.Config.WipeProtection)
	for _, pool := range d.pools {
		wanted, current := pool.Deployment(), &machinev1alpha1.MachineDeployment{}
		current.Namespace, current.Name = d.worker.Namespace, wanted.Name
		// The Worker can lag behind the Shoot, and must not bring back a withdrawn consent. The Get reads the cache.
		if metalv1alpha1.AllowsWipe(wanted.Annotations) && client.IgnoreNotFound(d.seed.Get(ctx, client.ObjectKeyFromObject(current), current)) == nil && settings.IsWithdrawn(current) {
			wanted.Annotations = maps.Clone(wanted.Annotations)
			delete(wanted.Annotations, metalv1alpha1.AnnotationAllowWipe)
		}
		deployments = append(deployments, wanted)
	}
	return deployments, nil
}

// UpdateMachineImagesStatus records the images in use.
func (d *delegate) UpdateMachineImagesStatus(ctx context.Context) error {
	if slices.Equal(d.usedImages, d.storedImages) {
		return nil
	}
	raw, err := json.Marshal(metalv1alpha1.WorkerStatus{TypeMeta: metalv1alpha1.TypeMeta("WorkerStatus"), MachineImages: d.usedImages})
	if err != nil {
		return err
	}
	patch := client.MergeFrom(d.worker.DeepCopy())
	d.worker.Status.ProviderStatus = &runtime.RawExtension{Raw: raw}
	return d.seed.Status().Patch(ctx, d.worker, patch)
}

// PostReconcileHook deletes unused legacy class secrets and waits for the firewall's machines. After a hibernation it
// checks that no worker is still allocated.
func (d *delegate) PostReconcileHook(ctx context.Context) error {
	if err := d.forgetEditedLayouts(ctx); err != nil {
		return err
	}
	if err := d.deleteUnusedClassSecrets(ctx, d.worker.Namespace); err != nil {
		return err
	}
	if err := d.firewalls.Settle(ctx); err != nil || !shoot.PhaseOf(d.cluster.Shoot).WantsHibernation() {
		return err
	}
	return d.checkNoWorkerIsLeft(ctx)
}

func (d *delegate) reconcileFirewall(ctx context.Context) error {
	return d.firewalls.Reconcile(ctx, d.api, firewall.Values{
		Shoot:            d.shoot,
		NodeNetworkID:    d.nodeNetworkID,
		SSHPublicKey:     string(d.worker.Spec.SSHPublicKey),
		InternalPrefixes: d.options.Config.FirewallInternalPrefixes,
	})
}
