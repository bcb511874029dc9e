package driver

import (
	"context"
	"embed"
	"errors"
	"fmt"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machinecontroller "github.com/gardener/machine-controller-manager/pkg/util/provider/machinecontroller"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

const (
	// daemonsPerNode are pods without a claim, such as those of the network plugin.
	daemonsPerNode = 8
	// imagesPerNode is the most that a kubelet reports.
	imagesPerNode = 50
	namespaces    = 20
)

//go:embed objects
var objects embed.FS

func load[T any](name string) (*T, error) {
	manifest, err := objects.ReadFile("objects/" + name + ".yaml")
	object := new(T)
	return object, errors.Join(err, yaml.UnmarshalStrict(manifest, object))
}

// createWithStatus writes the status as a second manager, so that the API server keeps managed fields for both.
func createWithStatus(ctx context.Context, c client.Client, object client.Object) error {
	created := object.DeepCopyObject().(client.Object)
	if err := c.Create(ctx, created); err != nil {
		return err
	}
	object.SetUID(created.GetUID())
	object.SetResourceVersion(created.GetResourceVersion())
	return c.Status().Update(ctx, object, client.FieldOwner("controller"))
}

func namespaceOf(i int) string { return fmt.Sprint("team-", i%namespaces) }

func (r *run) fillShoot(ctx context.Context) error {
	all := []client.Object{&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "csi-lvm"}, Provisioner: "metal-stack.io/csi-lvm"}}
	for i := range namespaces {
		all = append(all, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceOf(i)}},
			&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespaceOf(i), Name: "default"}})
	}
	if err := seed.Create(ctx, r.shoot.Client, all...); err != nil {
		return err
	}
	return errors.Join(inParallel(ctx, r.result.Nodes, r.createNode), inParallel(ctx, r.result.Volumes, r.createVolume),
		inParallel(ctx, daemonsPerNode*r.result.Nodes, func(ctx context.Context, i int) error { return r.createPod(ctx, i, "daemon", corev1.VolumeSource{}) }))
}

func (r *run) createNode(ctx context.Context, i int) error {
	node, err := load[corev1.Node]("node")
	machine := &machinev1alpha1.Machine{}
	if err := errors.Join(err, r.seed.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: nodeName(i)}, machine)); err != nil {
		return err
	}
	node.Name, node.Labels[corev1.LabelHostname], node.Spec.ProviderID = machine.Name, machine.Name, machine.Spec.ProviderID
	node.Labels[machineutils.MachineLabelKey], node.Finalizers = machine.Name, []string{machinecontroller.NodeFinalizerName}
	for image := range imagesPerNode {
		repository := fmt.Sprint("registry.example.com/platform/releases/application-", image)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{fmt.Sprintf("%s@sha256:%064d", repository, image), repository + ":v1.23.4"}, SizeBytes: 1 << 27,
		})
	}
	return createWithStatus(ctx, r.shoot.Client, node)
}

func (r *run) createVolume(ctx context.Context, i int) error {
	claim, claimErr := load[corev1.PersistentVolumeClaim]("claim")
	volume, volumeErr := load[corev1.PersistentVolume]("volume")
	if err := errors.Join(claimErr, volumeErr); err != nil {
		return err
	}
	volume.Name = fmt.Sprintf("pvc-0b6e2f0c-1111-4222-8333-%012d", i)
	claim.Namespace, claim.Name, claim.Spec.VolumeName = namespaceOf(i), fmt.Sprint("data-database-", i), volume.Name
	if err := createWithStatus(ctx, r.shoot.Client, claim); err != nil {
		return err
	}
	volume.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values = []string{nodeName(i % r.result.Nodes)}
	return errors.Join(createWithStatus(ctx, r.shoot.Client, volume),
		r.createPod(ctx, i, "database", corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}))
}

// createPod gives the pod an emptyDir for an empty source.
func (r *run) createPod(ctx context.Context, i int, name string, data corev1.VolumeSource) error {
	pod, err := load[corev1.Pod]("pod")
	if err != nil {
		return err
	}
	pod.Namespace, pod.Name, pod.Spec.NodeName, pod.Spec.Volumes[0].VolumeSource = namespaceOf(i), fmt.Sprint(name, "-", i), nodeName(i%r.result.Nodes), data
	return createWithStatus(ctx, r.shoot.Client, pod)
}

// heartbeat updates a Node's status as its kubelet does when nothing has changed.
func (r *run) heartbeat(ctx context.Context, i int) error {
	patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": %q}]}}`, metav1.Now().ToUnstructured())
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(i % r.result.Nodes)}}
	return r.shoot.Client.Status().Patch(ctx, node, client.RawPatch(types.StrategicMergePatchType, patch), client.FieldOwner("controller"))
}
