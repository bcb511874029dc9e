package faults_test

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
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

const (
	userDataSecret     = "user-data"
	labelLegacyPurpose = "garden.sapcloud.io/purpose"
	// finalizerReconciler stands for the one with which Gardener's reconciler keeps a deleted Worker.
	finalizerReconciler = "extensions.gardener.cloud/worker"
)

func (l *life) beginCreation(ctx context.Context) error {
	if err := l.editFirewall(fixture.FirewallImage, keptEgressIP, oldEgressIP); err != nil {
		return err
	}
	return l.arriveIn(ctx, l.source, gardencorev1beta1.LastOperationTypeCreate)
}

// beginUpdate swaps an egress IP, rolls the firewall, grows the first pool and rolls the second. The new credentials
// change the ControlPlane.
func (l *life) beginUpdate(ctx context.Context) error {
	pools := l.Shoot.Spec.Provider.Workers
	pools[0].Minimum++
	pools[1].Machine.Image = pools[0].Machine.Image

	const key = "the-rotated-key"
	l.metal.AddHMACKey(metalsim.AuthTypeAdmin, key)
	l.Secret.Data[metalv1alpha1.SecretKeyHMAC] = []byte(key)
	credentials := &corev1.Secret{ObjectMeta: l.meta(v1beta1constants.SecretNameCloudProvider)}
	return errors.Join(
		l.apply(ctx, credentials, func() { credentials.Data = l.Secret.Data }),
		l.editFirewall("firewall-ubuntu-3.0.20260601", keptEgressIP, newEgressIP),
		l.begin(ctx, gardencorev1beta1.LastOperationTypeReconcile),
	)
}

// beginCARotation is as much of one as the Worker looks at.
func (l *life) beginCARotation(ctx context.Context) error {
	l.Shoot.Status.Credentials = &gardencorev1beta1.ShootCredentials{Rotation: &gardencorev1beta1.ShootCredentialsRotation{
		CertificateAuthorities: &gardencorev1beta1.CARotation{Phase: gardencorev1beta1.RotationPreparing},
	}}
	return l.syncCluster(ctx)
}

func (l *life) endCARotation(ctx context.Context) error {
	l.Shoot.Status.Credentials = nil
	return l.syncCluster(ctx)
}

// leakClassSecret and holdClassSecret leave what a shoot that was taken over can have.
func (l *life) leakClassSecret(ctx context.Context) error {
	return l.home.client.Create(ctx, legacyClassSecret("leaked"))
}

func (l *life) holdClassSecret(ctx context.Context) error {
	return l.home.client.Create(ctx, legacyClassSecret("held", machineFinalizer))
}

func legacyClassSecret(name string, finalizers ...string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{labelLegacyPurpose: "machineclass"}, Finalizers: finalizers}}
}

func (l *life) beginMigration(ctx context.Context) error {
	l.home.resources.migrating = true
	return errors.Join(
		l.begin(ctx, gardencorev1beta1.LastOperationTypeMigrate),
		l.home.client.Delete(ctx, &appsv1.Deployment{ObjectMeta: l.meta(v1beta1constants.DeploymentNameMachineControllerManager)}),
	)
}

func (l *life) beginRestoration(ctx context.Context) error {
	if err := l.arriveIn(ctx, l.destination, gardencorev1beta1.LastOperationTypeRestore); err != nil {
		return err
	}
	return each(l.state.Spec.Gardener, func(data gardencorev1beta1.GardenerResourceData) error {
		if data.Type != v1beta1constants.DataTypeSecret {
			return nil
		}
		var stored shootstate.SecretState
		if err := json.Unmarshal(data.Data.Raw, &stored); err != nil {
			return err
		}
		return l.home.client.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: data.Name, Labels: data.Labels}, Data: stored.Data, Type: stored.Type, Immutable: stored.Immutable,
		})
	})
}

func (l *life) beginDeletion(ctx context.Context) error {
	l.Shoot.DeletionTimestamp = new(metav1.Now())
	return l.begin(ctx, gardencorev1beta1.LastOperationTypeDelete)
}

func (l *life) editFirewall(image string, egressIPs ...string) error {
	rule := metalv1alpha1.EgressRule{NetworkID: fixture.Internet}
	for _, name := range egressIPs {
		rule.IPs = append(rule.IPs, l.metal.addresses[name])
	}
	return l.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) {
		config.Firewall.Image, config.Firewall.EgressRules = image, []metalv1alpha1.EgressRule{rule}
	})
}

func (l *life) begin(ctx context.Context, operation gardencorev1beta1.LastOperationType) error {
	l.Shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: operation, State: gardencorev1beta1.LastOperationStateProcessing}
	return l.syncCluster(ctx)
}

func (l *life) syncCluster(ctx context.Context) error {
	return extensions.SyncClusterResourceToSeed(ctx, l.home.client, l.namespace, l.Shoot, l.CloudProfile, &gardencorev1beta1.Seed{})
}

func (l *life) arriveIn(ctx context.Context, s *seed, operation gardencorev1beta1.LastOperationType) error {
	if err := l.moveInto(s); err != nil {
		return err
	}
	record := l.Shoot.Name + "-" + v1beta1constants.DNSRecordExternalName
	return errors.Join(l.begin(ctx, operation), each([]client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: l.namespace}},
		&corev1.Secret{ObjectMeta: l.meta(v1beta1constants.SecretNameCloudProvider), Data: l.Secret.Data},
		&corev1.Secret{ObjectMeta: l.meta(userDataSecret), StringData: map[string]string{userDataSecret: "{}"}},
		&extensionsv1alpha1.DNSRecord{ObjectMeta: l.meta(record), Spec: extensionsv1alpha1.DNSRecordSpec{
			RecordType: extensionsv1alpha1.DNSRecordTypeA, Values: []string{"192.0.2.10"},
		}},
	}, func(object client.Object) error { return l.home.client.Create(ctx, object) }))
}

func (l *life) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: l.namespace, Name: name}
}

func (l *life) credentials() corev1.SecretReference {
	return corev1.SecretReference{Namespace: l.namespace, Name: v1beta1constants.SecretNameCloudProvider}
}

func (l *life) apply(ctx context.Context, object client.Object, mutate func()) error {
	_, err := controllerutils.GetAndCreateOrMergePatch(ctx, l.home.client, object, func() error { mutate(); return nil })
	return err
}

func (l *life) isRestoring() bool {
	return l.Shoot.Status.LastOperation.Type == gardencorev1beta1.LastOperationTypeRestore
}

func (l *life) deployInfrastructure(ctx context.Context) error {
	object := &extensionsv1alpha1.Infrastructure{ObjectMeta: l.meta(l.Shoot.Name)}
	if err := l.apply(ctx, object, func() {
		object.Spec.Type, object.Spec.Region, object.Spec.SecretRef = metalv1alpha1.ProviderType, l.Shoot.Spec.Region, l.credentials()
		object.Spec.ProviderConfig = l.Shoot.Spec.Provider.InfrastructureConfig.DeepCopy()
	}); err != nil || !l.isRestoring() {
		return err
	}
	return extensions.RestoreExtensionObjectState(ctx, l.home.client, l.state, object, extensionsv1alpha1.InfrastructureResource)
}

func (l *life) noteNodeCIDR(ctx context.Context) error {
	object := &extensionsv1alpha1.Infrastructure{}
	if err := l.home.client.Get(ctx, client.ObjectKey{Name: l.Shoot.Name}, object); err != nil {
		return err
	}
	l.Shoot.Spec.Networking.Nodes = object.Status.NodesCIDR
	return l.syncCluster(ctx)
}

func (l *life) deployControlPlane(ctx context.Context) error {
	object := &extensionsv1alpha1.ControlPlane{ObjectMeta: l.meta(l.Shoot.Name)}
	return l.apply(ctx, object, func() {
		object.Spec.Type, object.Spec.Region, object.Spec.SecretRef = metalv1alpha1.ProviderType, l.Shoot.Spec.Region, l.credentials()
		object.Spec.ProviderConfig = l.Shoot.Spec.Provider.ControlPlaneConfig.DeepCopy()
	})
}

// deployMachineManager leaves it to a restore to start the manager, which would take unknown machines for orphans.
func (l *life) deployMachineManager(ctx context.Context) error {
	replicas, labels := int32(1), map[string]string{v1beta1constants.LabelRole: v1beta1constants.DeploymentNameMachineControllerManager}
	if l.isRestoring() {
		replicas = 0
	}
	return l.home.client.Create(ctx, &appsv1.Deployment{
		ObjectMeta: l.meta(v1beta1constants.DeploymentNameMachineControllerManager),
		Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "manager", Image: "sandbox.test/placeholder"}}},
		}},
	})
}

func (l *life) deployWorker(ctx context.Context) error {
	l.home.machines.collectionDue = true
	object := &extensionsv1alpha1.Worker{ObjectMeta: l.meta(l.Shoot.Name)}
	if err := l.apply(ctx, object, func() {
		object.Finalizers = []string{finalizerReconciler}
		object.Spec.Type, object.Spec.Region, object.Spec.SecretRef = metalv1alpha1.ProviderType, l.Shoot.Spec.Region, l.credentials()
		object.Annotations, object.Spec.Pools = nil, nil
		if l.isRestoring() {
			object.Annotations = map[string]string{v1beta1constants.GardenerOperation: v1beta1constants.GardenerOperationRestore}
		}
		for _, pool := range l.Shoot.Spec.Provider.Workers {
			object.Spec.Pools = append(object.Spec.Pools, workerPool(pool))
		}
	}); err != nil || !l.isRestoring() {
		return err
	}
	return extensions.RestoreWorkerState(ctx, l.home.client, l.state, object)
}

func workerPool(pool gardencorev1beta1.Worker) extensionsv1alpha1.WorkerPool {
	image := pool.Machine.Image
	return extensionsv1alpha1.WorkerPool{
		Name: pool.Name, Minimum: pool.Minimum, Maximum: pool.Maximum, MaxSurge: intstr.FromInt32(1), Labels: pool.Labels,
		MachineType:         pool.Machine.Type,
		MachineImage:        extensionsv1alpha1.MachineImage{Name: image.Name, Version: *image.Version},
		NodeAgentSecretName: new(pool.Name + "-" + image.Name),
		UserDataSecretRef:   corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: userDataSecret}, Key: userDataSecret},
	}
}

func (l *life) requestWorkerDeletion(ctx context.Context) error {
	return errors.Join(l.deployWorker(ctx), l.home.client.Delete(ctx, &extensionsv1alpha1.Worker{ObjectMeta: l.meta(l.Shoot.Name)}))
}

// persistState runs gardenlet's own code, with a garden in memory.
func (l *life) persistState(ctx context.Context) error {
	garden := fake.NewClientBuilder().WithScheme(scheme.NewForGarden()).Build()
	l.state = &gardencorev1beta1.ShootState{}
	return errors.Join(
		shootstate.Deploy(ctx, clock.RealClock{}, garden, l.home.client, l.Shoot, l.namespace, true),
		garden.Get(ctx, client.ObjectKeyFromObject(l.Shoot), l.state),
	)
}

// dropMachineObjects frees no machine, since their manager is gone.
func (l *life) dropMachineObjects(ctx context.Context) error {
	return each([]client.ObjectList{
		&machinev1alpha1.MachineList{}, &machinev1alpha1.MachineSetList{}, &machinev1alpha1.MachineDeploymentList{}, &machinev1alpha1.MachineClassList{}, &corev1.SecretList{},
	}, func(kind client.ObjectList) error {
		objects, err := list[client.Object](ctx, l.home.client, kind)
		return errors.Join(err, each(objects, func(object client.Object) error {
			if object.GetLabels()[labelLegacyPurpose] != "" {
				return nil
			}
			if err := release(ctx, l.home.client, object, machineFinalizer); err != nil {
				return err
			}
			if _, isSecret := object.(*corev1.Secret); isSecret && object.GetLabels()[v1beta1constants.GardenerPurpose] != v1beta1constants.GardenPurposeMachineClass {
				return nil
			}
			return l.home.client.Delete(ctx, object)
		}))
	})
}
