package plan

import (
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
)

// objects renders one shoot's objects on demand. The objects of many shoots would not fit into memory.
type objects struct {
	cluster *extensionscontroller.Cluster
	values  controlplane.Values
}

// clusterObjects are the objects that go into one cluster.
type clusterObjects struct {
	cluster string
	objects []client.Object
}

func (o *objects) render() ([]clusterObjects, error) {
	secrets, checksums := generatedSecrets(o.values.Shoot.Namespace)
	inSeed, err := o.values.SeedObjects(o.cluster, secrets, checksums, false)
	if err != nil {
		return nil, err
	}
	deployment, err := firewall.Deployment(firewall.Values{
		Shoot: o.values.Shoot, NodeNetworkID: unknownNodeNetwork, SSHPublicKey: o.values.SSHKey.PublicKey, InternalPrefixes: o.values.Config.FirewallInternalPrefixes,
	}, nil)
	if err != nil {
		return nil, err
	}
	inSeed = append(inSeed, deployment)
	for _, worker := range o.cluster.Shoot.Spec.Provider.Workers {
		pool, err := o.pool(worker)
		if err != nil {
			return nil, err
		}
		class, err := pool.Class()
		if err != nil {
			return nil, err
		}
		inSeed = append(inSeed, class, pool.ClassSecret())
	}
	return []clusterObjects{{"seed", inSeed}, {"shoot", slices.Concat(o.values.ShootObjects(secrets), o.values.StorageObjects())}}, nil
}

func (o *objects) pool(worker gardencorev1beta1.Worker) (pool machines.Pool, err error) {
	s := o.values.Shoot
	pool = machines.Pool{Shoot: s, NodeNetworkID: unknownNodeNetwork, Worker: &extensionsv1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name},
		Spec: extensionsv1alpha1.WorkerSpec{
			Region:       o.cluster.Shoot.Spec.Region,
			SecretRef:    corev1.SecretReference{Namespace: s.Namespace, Name: v1beta1constants.SecretNameCloudProvider},
			SSHPublicKey: []byte(o.values.SSHKey.PublicKey),
		},
	}}
	if pool.WorkerPool, err = impact.WorkerPool(o.cluster.Shoot, worker); err != nil {
		return pool, err
	}
	if size := v1beta1helper.FindMachineTypeByName(o.cluster.CloudProfile.Spec.MachineTypes, worker.Machine.Type); size != nil {
		pool.NodeTemplate = &extensionsv1alpha1.NodeTemplate{Capacity: corev1.ResourceList{corev1.ResourceCPU: size.CPU, corev1.ResourceMemory: size.Memory, "gpu": size.GPU}}
	}
	pool.Image = machines.ResolveImage(pool.MachineImage, o.values.Config.MachineImages, nil).Image
	pool.Hash, err = machines.Hash(pool.WorkerPool, o.cluster, "")
	return pool, err
}

// components lists the workloads among the objects.
func (o *objects) components() ([]Component, error) {
	rendered, err := o.render()
	components := []Component{}
	for _, place := range rendered {
		for _, object := range place.objects {
			switch object.(type) {
			case *appsv1.Deployment, *appsv1.DaemonSet:
				component := Component{Cluster: place.cluster, Name: object.GetName()}
				if object.GetNamespace() != o.values.Shoot.Namespace {
					component.Name = client.ObjectKeyFromObject(object).String()
				}
				if component.Name == duros.Name {
					component.Condition = "if one of the firewall's networks is the partition's storage network"
				}
				components = append(components, component)
			}
		}
	}
	return components, err
}
