package fakeseed

import (
	"context"
	"encoding/json"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/extensions"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

const (
	// UserDataSecret names the Secret with the user data of all pools, and its key.
	UserDataSecret = "user-data"
	// LabelLegacyPurpose marks the class secrets of a shoot that was taken over.
	LabelLegacyPurpose = "garden.sapcloud.io/purpose"
	// WorkerFinalizer is the finalizer with which Gardener's reconciler keeps a deleted Worker.
	WorkerFinalizer = "extensions.gardener.cloud/worker"
)

// Gardenlet fakes gardenlet for one shoot. Each method is one task of its flows. None waits, and none calls the provider.
type Gardenlet struct {
	// Manifests are what the garden holds. The seed learns of an edit with the next call that writes the resource.
	*manifests.Manifests
	// Namespace is the shoot's namespace in every seed.
	Namespace string
	// Client reaches the current seed, and is confined to the Namespace.
	Client client.Client
	// State is what PersistState has saved for the next seed.
	State *gardencorev1beta1.ShootState
}

// Example returns the manifests in example/, with their defaults.
func Example() (*manifests.Manifests, error) {
	m, err := manifests.Load(fixture.Examples())
	if err != nil {
		return nil, err
	}
	return m, m.Complete()
}

// NewGardenlet copies the manifests, and gives their Shoot a new UID and the namespace. It writes nothing yet.
func NewGardenlet(m *manifests.Manifests, namespace string) *Gardenlet {
	g := &Gardenlet{Manifests: m.DeepCopy(), Namespace: namespace}
	g.Shoot.UID, g.Shoot.Status.TechnicalID = uuid.NewUUID(), namespace
	return g
}

// PrepareSeed creates what the provider expects in every seed. Call it once for each API server.
func PrepareSeed(ctx context.Context, seed client.Client, name string) error {
	return errors.Join(
		seed.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1beta1constants.GardenNamespace}}),
		seed.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: v1beta1constants.GardenNamespace, Name: "seed-api-server"},
			Data:       map[string]string{"url": "https://api." + name + ".sandbox.test"},
		}),
	)
}

// BeginCreation creates the shoot's namespace in a seed, with the Cluster, the credentials, the user data and the DNSRecord.
func (g *Gardenlet) BeginCreation(ctx context.Context, seed client.Client) error {
	return g.createNamespace(ctx, seed, gardencorev1beta1.LastOperationTypeCreate)
}

// BeginReconcile writes the edited manifests to the Cluster and to the credentials.
func (g *Gardenlet) BeginReconcile(ctx context.Context) error {
	credentials := &corev1.Secret{ObjectMeta: g.meta(v1beta1constants.SecretNameCloudProvider)}
	return errors.Join(
		g.apply(ctx, credentials, func() { credentials.Data = g.Secret.Data }),
		g.begin(ctx, gardencorev1beta1.LastOperationTypeReconcile),
	)
}

// BeginMigration also removes machine-controller-manager.
func (g *Gardenlet) BeginMigration(ctx context.Context) error {
	return errors.Join(
		g.begin(ctx, gardencorev1beta1.LastOperationTypeMigrate),
		g.Client.Delete(ctx, &appsv1.Deployment{ObjectMeta: g.meta(v1beta1constants.DeploymentNameMachineControllerManager)}),
	)
}

// BeginRestoration is BeginCreation in another seed. It also restores the secrets from the State.
func (g *Gardenlet) BeginRestoration(ctx context.Context, seed client.Client) error {
	if err := g.createNamespace(ctx, seed, gardencorev1beta1.LastOperationTypeRestore); err != nil {
		return err
	}
	return lists.Each(g.State.Spec.Gardener, func(data gardencorev1beta1.GardenerResourceData) error {
		if data.Type != v1beta1constants.DataTypeSecret {
			return nil
		}
		var stored shootstate.SecretState
		if err := json.Unmarshal(data.Data.Raw, &stored); err != nil {
			return err
		}
		return g.Client.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: data.Name, Labels: data.Labels}, Data: stored.Data, Type: stored.Type, Immutable: stored.Immutable,
		})
	})
}

// BeginDeletion marks the Shoot in the Cluster as deleted.
func (g *Gardenlet) BeginDeletion(ctx context.Context) error {
	g.Shoot.DeletionTimestamp = new(metav1.Now())
	return g.begin(ctx, gardencorev1beta1.LastOperationTypeDelete)
}

// BeginCARotation sets only the part of the Shoot's status that the Worker reads.
func (g *Gardenlet) BeginCARotation(ctx context.Context) error {
	g.Shoot.Status.Credentials = &gardencorev1beta1.ShootCredentials{Rotation: &gardencorev1beta1.ShootCredentialsRotation{
		CertificateAuthorities: &gardencorev1beta1.CARotation{Phase: gardencorev1beta1.RotationPreparing},
	}}
	return g.SyncCluster(ctx)
}

// EndCARotation undoes BeginCARotation.
func (g *Gardenlet) EndCARotation(ctx context.Context) error {
	g.Shoot.Status.Credentials = nil
	return g.SyncCluster(ctx)
}

func (g *Gardenlet) begin(ctx context.Context, operation gardencorev1beta1.LastOperationType) error {
	g.Shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: operation, State: gardencorev1beta1.LastOperationStateProcessing}
	return g.SyncCluster(ctx)
}

// SyncCluster writes the Shoot and the CloudProfile to the Cluster resource.
func (g *Gardenlet) SyncCluster(ctx context.Context) error {
	return extensions.SyncClusterResourceToSeed(ctx, g.Client, g.Namespace, g.Shoot, g.CloudProfile, &gardencorev1beta1.Seed{})
}

func (g *Gardenlet) createNamespace(ctx context.Context, seed client.Client, operation gardencorev1beta1.LastOperationType) error {
	g.Client = client.NewNamespacedClient(seed, g.Namespace)
	return errors.Join(g.begin(ctx, operation), lists.Each([]client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: g.Namespace}},
		&corev1.Secret{ObjectMeta: g.meta(v1beta1constants.SecretNameCloudProvider), Data: g.Secret.Data},
		&corev1.Secret{ObjectMeta: g.meta(UserDataSecret), StringData: map[string]string{UserDataSecret: "{}"}},
		g.DNSRecord(),
	}, func(object client.Object) error { return g.Client.Create(ctx, object) }))
}

func (g *Gardenlet) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: g.Namespace, Name: name}
}

func (g *Gardenlet) credentials() corev1.SecretReference {
	return corev1.SecretReference{Namespace: g.Namespace, Name: v1beta1constants.SecretNameCloudProvider}
}

func (g *Gardenlet) apply(ctx context.Context, object client.Object, mutate func()) error {
	_, err := controllerutils.GetAndCreateOrMergePatch(ctx, g.Client, object, func() error { mutate(); return nil })
	return err
}

func (g *Gardenlet) isRestoring() bool {
	return g.Shoot.Status.LastOperation.Type == gardencorev1beta1.LastOperationTypeRestore
}

// DNSRecord returns the record of the shoot's API server.
func (g *Gardenlet) DNSRecord() *extensionsv1alpha1.DNSRecord {
	return &extensionsv1alpha1.DNSRecord{ObjectMeta: g.meta(g.Shoot.Name + "-" + v1beta1constants.DNSRecordExternalName), Spec: extensionsv1alpha1.DNSRecordSpec{
		Name: "api." + *g.Shoot.Spec.DNS.Domain, RecordType: extensionsv1alpha1.DNSRecordTypeA, Values: []string{"192.0.2.10"},
	}}
}

// Infrastructure returns the resource that follows from the Shoot.
func (g *Gardenlet) Infrastructure() *extensionsv1alpha1.Infrastructure {
	return &extensionsv1alpha1.Infrastructure{ObjectMeta: g.meta(g.Shoot.Name), Spec: extensionsv1alpha1.InfrastructureSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: metalv1alpha1.ProviderType, ProviderConfig: g.Shoot.Spec.Provider.InfrastructureConfig.DeepCopy()},
		Region:      g.Shoot.Spec.Region, SecretRef: g.credentials(),
	}}
}

// ControlPlane returns the resource that follows from the Shoot.
func (g *Gardenlet) ControlPlane() *extensionsv1alpha1.ControlPlane {
	return &extensionsv1alpha1.ControlPlane{ObjectMeta: g.meta(g.Shoot.Name), Spec: extensionsv1alpha1.ControlPlaneSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: metalv1alpha1.ProviderType, ProviderConfig: g.Shoot.Spec.Provider.ControlPlaneConfig.DeepCopy()},
		Region:      g.Shoot.Spec.Region, SecretRef: g.credentials(),
	}}
}

// Worker returns the resource that follows from the Shoot.
func (g *Gardenlet) Worker() (*extensionsv1alpha1.Worker, error) {
	object := &extensionsv1alpha1.Worker{ObjectMeta: g.meta(g.Shoot.Name), Spec: extensionsv1alpha1.WorkerSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: metalv1alpha1.ProviderType},
		Region:      g.Shoot.Spec.Region, SecretRef: g.credentials(),
	}}
	shoot := g.Shoot.DeepCopy()
	for _, worker := range shoot.Spec.Provider.Workers {
		pool, err := impact.WorkerPool(shoot, worker)
		if err != nil {
			return nil, err
		}
		pool.Minimum, pool.Maximum, pool.MaxSurge, pool.Annotations = worker.Minimum, worker.Maximum, *worker.MaxSurge, worker.Annotations
		if worker.MaxUnavailable != nil {
			pool.MaxUnavailable = *worker.MaxUnavailable
		}
		pool.UserDataSecretRef = corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: UserDataSecret}, Key: UserDataSecret}
		object.Spec.Pools = append(object.Spec.Pools, pool)
	}
	return object, nil
}

// DeployInfrastructure creates or updates the Infrastructure. During a restoration it also restores the state.
func (g *Gardenlet) DeployInfrastructure(ctx context.Context) error {
	object := &extensionsv1alpha1.Infrastructure{ObjectMeta: g.meta(g.Shoot.Name)}
	if err := g.apply(ctx, object, func() { object.Spec = g.Infrastructure().Spec }); err != nil || !g.isRestoring() {
		return err
	}
	return extensions.RestoreExtensionObjectState(ctx, g.Client, g.State, object, extensionsv1alpha1.InfrastructureResource)
}

// CopyNodeCIDR copies the node network from the Infrastructure's status to the Shoot.
func (g *Gardenlet) CopyNodeCIDR(ctx context.Context) error {
	object := &extensionsv1alpha1.Infrastructure{}
	if err := g.Client.Get(ctx, client.ObjectKey{Name: g.Shoot.Name}, object); err != nil {
		return err
	}
	g.Shoot.Spec.Networking.Nodes = object.Status.NodesCIDR
	return g.SyncCluster(ctx)
}

// DeployControlPlane creates or updates the ControlPlane.
func (g *Gardenlet) DeployControlPlane(ctx context.Context) error {
	object := &extensionsv1alpha1.ControlPlane{ObjectMeta: g.meta(g.Shoot.Name)}
	return g.apply(ctx, object, func() { object.Spec = g.ControlPlane().Spec })
}

// DeployMachineControllerManager creates the Deployment without which the fake of that name does nothing. During a
// restoration it has no replicas, because it would free the servers whose Machines are not restored yet.
func (g *Gardenlet) DeployMachineControllerManager(ctx context.Context) error {
	replicas := int32(1)
	if g.isRestoring() {
		replicas = 0
	}
	return CreateReadyDeployment(ctx, g.Client, g.Namespace, v1beta1constants.DeploymentNameMachineControllerManager, replicas)
}

// DeployWorker creates or updates the Worker. During a restoration it also restores the state.
func (g *Gardenlet) DeployWorker(ctx context.Context) error {
	desired, err := g.Worker()
	if err != nil {
		return err
	}
	object := &extensionsv1alpha1.Worker{ObjectMeta: g.meta(g.Shoot.Name)}
	if err := g.apply(ctx, object, func() {
		object.Spec, object.Finalizers = desired.Spec, []string{WorkerFinalizer}
		delete(object.Annotations, v1beta1constants.GardenerOperation)
		if g.isRestoring() {
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1beta1constants.GardenerOperation, v1beta1constants.GardenerOperationRestore)
		}
	}); err != nil || !g.isRestoring() {
		return err
	}
	return extensions.RestoreWorkerState(ctx, g.Client, g.State, object)
}

// RequestWorkerDeletion deletes the Worker, which its finalizer keeps.
func (g *Gardenlet) RequestWorkerDeletion(ctx context.Context) error {
	return errors.Join(g.DeployWorker(ctx), g.Client.Delete(ctx, &extensionsv1alpha1.Worker{ObjectMeta: g.meta(g.Shoot.Name)}))
}

// PersistState fills the State. It runs gardenlet's own code, with a garden in memory.
func (g *Gardenlet) PersistState(ctx context.Context) error {
	garden := fake.NewClientBuilder().WithScheme(scheme.NewForGarden()).Build()
	g.State = &gardencorev1beta1.ShootState{}
	return errors.Join(
		shootstate.Deploy(ctx, clock.RealClock{}, garden, g.Client, g.Shoot, g.Namespace, true),
		garden.Get(ctx, client.ObjectKeyFromObject(g.Shoot), g.State),
	)
}

// DropMachineObjects deletes the machine objects after a migration. That frees no server, since
// machine-controller-manager is gone.
func (g *Gardenlet) DropMachineObjects(ctx context.Context) error {
	return lists.Each([]client.ObjectList{
		&machinev1alpha1.MachineList{}, &machinev1alpha1.MachineSetList{}, &machinev1alpha1.MachineDeploymentList{}, &machinev1alpha1.MachineClassList{}, &corev1.SecretList{},
	}, func(kind client.ObjectList) error {
		objects, err := List[client.Object](ctx, g.Client, kind)
		return errors.Join(err, lists.Each(objects, func(object client.Object) error {
			if object.GetLabels()[LabelLegacyPurpose] != "" {
				return nil
			}
			if err := removeFinalizer(ctx, g.Client, object, MachineFinalizer); err != nil {
				return err
			}
			if _, isSecret := object.(*corev1.Secret); isSecret && object.GetLabels()[v1beta1constants.GardenerPurpose] != v1beta1constants.GardenPurposeMachineClass {
				return nil
			}
			return g.Client.Delete(ctx, object)
		}))
	})
}
