package impact

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
)

// hashInputs are all that gardenlet puts into a pool's hash, after the pool's own settings have replaced the shoot's.
type hashInputs struct {
	worker       gardencorev1beta1.Worker
	version      string
	kubelet      gardencorev1beta1.KubeletConfig
	kubeProxy    *gardencorev1beta1.KubeProxyConfig
	nodeLocalDNS bool
	credentials  *gardencorev1beta1.ShootCredentials
}

func inputsOf(shoot *gardencorev1beta1.Shoot, worker gardencorev1beta1.Worker) hashInputs {
	kubernetes := shoot.Spec.Kubernetes
	worker.Machine.Image = cmp.Or(worker.Machine.Image, &gardencorev1beta1.ShootMachineImage{})
	return hashInputs{
		worker:       worker,
		version:      ptr.Deref(ownSettings(worker).Version, kubernetes.Version),
		kubelet:      ptr.Deref(v1beta1helper.CalculateEffectiveKubeletConfiguration(kubernetes.Kubelet, worker.Kubernetes), gardencorev1beta1.KubeletConfig{}),
		kubeProxy:    kubernetes.KubeProxy,
		nodeLocalDNS: v1beta1helper.IsNodeLocalDNSEnabled(shoot.Spec.SystemComponents),
		credentials:  cmp.Or(shoot.Status.Credentials, &gardencorev1beta1.ShootCredentials{}),
	}
}

func ownSettings(worker gardencorev1beta1.Worker) gardencorev1beta1.WorkerKubernetes {
	return ptr.Deref(worker.Kubernetes, gardencorev1beta1.WorkerKubernetes{})
}

// WorkerPool returns a pool as gardenlet writes it into the Worker, as far as its hash and its class depend on that.
func WorkerPool(shoot *gardencorev1beta1.Shoot, worker gardencorev1beta1.Worker) (extensionsv1alpha1.WorkerPool, error) {
	return inputsOf(shoot, worker).workerPool()
}

func (in hashInputs) workerPool() (extensionsv1alpha1.WorkerPool, error) {
	version, err := semver.NewVersion(in.version)
	if err != nil {
		return extensionsv1alpha1.WorkerPool{}, fmt.Errorf("pool %s: the Kubernetes version %q: %w", in.worker.Name, in.version, err)
	}
	key := "gardener-node-agent-" + in.worker.Name
	if !v1beta1helper.IsUpdateStrategyInPlace(in.worker.UpdateStrategy) {
		key = operatingsystemconfig.Key(version, in.credentials.Rotation, &in.worker, in.nodeLocalDNS, &in.kubelet, in.kubeProxy)
	}
	image := in.worker.Machine.Image
	return extensionsv1alpha1.WorkerPool{
		Name:                in.worker.Name,
		MachineType:         in.worker.Machine.Type,
		MachineImage:        extensionsv1alpha1.MachineImage{Name: image.Name, Version: ptr.Deref(image.Version, "")},
		Architecture:        in.worker.Machine.Architecture,
		Labels:              gardenerutils.NodeLabelsForWorkerPool(in.worker, in.nodeLocalDNS, key, ""),
		NodeAgentSecretName: &key,
		KubernetesVersion:   &in.version,
		KubeletConfig:       &in.kubelet,
		UpdateStrategy:      in.worker.UpdateStrategy,
		ProviderConfig:      in.worker.ProviderConfig,
	}, nil
}

// hash is what the Worker controller computes without a pin.
func (in hashInputs) hash() (string, error) {
	pool, err := in.workerPool()
	if err != nil {
		return "", err
	}
	shoot := &gardencorev1beta1.Shoot{Status: gardencorev1beta1.ShootStatus{Credentials: in.credentials}}
	return machines.Hash(pool, &extensionscontroller.Cluster{Shoot: shoot}, "")
}

// differsFrom compares the hashes. It ignores errors, because the caller has computed both hashes before.
func (in hashInputs) differsFrom(other hashInputs) bool {
	hash, _ := in.hash()
	otherHash, _ := other.hash()
	return hash != otherHash
}

// hashField is an edit of one input, with the way to undo it.
type hashField struct {
	causes []Cause
	undo   func(*hashInputs)
}

func hashFields(path *field.Path, before, after hashInputs) []hashField {
	kubernetes, image := field.NewPath("spec", "kubernetes"), path.Child("machine", "image")
	version, kubelet := kubernetes.Child("version"), kubernetes.Child("kubelet")
	if ownSettings(before.worker).Version != nil || ownSettings(after.worker).Version != nil {
		version = path.Child("kubernetes", "version")
	}
	if ownSettings(before.worker).Kubelet != nil || ownSettings(after.worker).Kubelet != nil {
		kubelet = path.Child("kubernetes", "kubelet")
	}
	old, oldImage, newImage := before.worker, before.worker.Machine.Image, after.worker.Machine.Image
	mode := func(in hashInputs) *gardencorev1beta1.ProxyMode {
		return ptr.Deref(in.kubeProxy, gardencorev1beta1.KubeProxyConfig{}).Mode
	}
	return []hashField{
		{changedFields(version, before.version, after.version), func(in *hashInputs) { in.version = before.version }},
		{changedFields(path.Child("machine", "type"), old.Machine.Type, after.worker.Machine.Type), func(in *hashInputs) { in.worker.Machine.Type = old.Machine.Type }},
		{
			slices.Concat(changedFields(image.Child("name"), oldImage.Name, newImage.Name), changedFields(image.Child("version"), oldImage.Version, newImage.Version)),
			func(in *hashInputs) { in.worker.Machine.Image = oldImage },
		},
		{changedFields(path.Child("volume"), old.Volume, after.worker.Volume), func(in *hashInputs) { in.worker.Volume = old.Volume }},
		{
			changedFields(path.Child("providerConfig", "filesystemLayout"), configOf(old).FilesystemLayout, configOf(after.worker).FilesystemLayout),
			func(in *hashInputs) { in.worker.ProviderConfig = old.ProviderConfig },
		},
		{changedFields(path.Child("cri"), old.CRI, after.worker.CRI), func(in *hashInputs) { in.worker.CRI = old.CRI }},
		{
			changedFields(kubelet.Child("kubeReserved"), before.kubelet.KubeReserved, after.kubelet.KubeReserved),
			func(in *hashInputs) { in.kubelet.KubeReserved = before.kubelet.KubeReserved },
		},
		{
			changedFields(kubelet.Child("evictionHard"), before.kubelet.EvictionHard, after.kubelet.EvictionHard),
			func(in *hashInputs) { in.kubelet.EvictionHard = before.kubelet.EvictionHard },
		},
		{
			changedFields(kubelet.Child("cpuManagerPolicy"), before.kubelet.CPUManagerPolicy, after.kubelet.CPUManagerPolicy),
			func(in *hashInputs) { in.kubelet.CPUManagerPolicy = before.kubelet.CPUManagerPolicy },
		},
		{changedFields(nodeLocalDNSPath(), before.nodeLocalDNS, after.nodeLocalDNS), func(in *hashInputs) { in.nodeLocalDNS = before.nodeLocalDNS }},
		{changedFields(kubernetes.Child("kubeProxy", "mode"), mode(before), mode(after)), func(in *hashInputs) { in.kubeProxy = before.kubeProxy }},
	}
}

func nodeLocalDNSPath() *field.Path {
	return field.NewPath("spec", "systemComponents", "nodeLocalDNS", "enabled")
}

// hashCauses returns the edits that reach the hash: those whose undoing changes it. The hash itself decides whether a
// pool rolls. If hashFields lacks an input, the roll is still predicted, with the pool as its cause.
func hashCauses(path *field.Path, before, after hashInputs) (causes []Cause) {
	if !after.differsFrom(before) {
		return nil
	}
	for _, edit := range hashFields(path, before, after) {
		undone := after
		if edit.undo(&undone); undone.differsFrom(after) {
			causes = append(causes, edit.causes...)
			after = undone
		}
	}
	if len(causes) == 0 {
		return []Cause{{Field: path.String()}}
	}
	return causes
}
