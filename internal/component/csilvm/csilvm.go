// Package csilvm renders csi-lvm, which provisions volumes on the nodes' own disks.
package csilvm

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// Namespace holds csi-lvm's workloads.
	Namespace = "csi-lvm"
	// Successor is the type of the Gardener extension that deploys csi-driver-lvm.
	Successor = "csi-driver-lvm"
	// ClassName is the name of its StorageClass.
	ClassName = "csi-lvm"
	// Provisioner is the name that its class and its volumes carry.
	Provisioner = "metal-stack.io/csi-lvm"
	// ReviverName is the name of the DaemonSet that mounts the volumes again after a reboot.
	ReviverName = "csi-lvm-reviver"
	// AnnotationDefaultClass marks a cluster's default StorageClass.
	AnnotationDefaultClass = "storageclass.kubernetes.io/is-default-class"

	controllerName       = "csi-lvm-controller"
	lockName             = "metal-stack.io-csi-lvm"
	defaultDevicePattern = "/dev/nvme[0-1]n[0-9]"
	// mountPoint is part of every existing volume's path.
	mountPoint = "/tmp/csi-lvm"
)

// Location is the namespace in which the workloads run. The successor refuses to start while Namespace exists, so they then
// move to kube-system. A new namespace would not do: a running shoot's resource manager has a fixed list of them.
type Location struct {
	InKubeSystem bool
	// Moving holds until the reviver exists in this namespace, and keeps the reviver in the other namespace meanwhile.
	// The resource manager deletes before it creates, and a deletion can hang on a dead node.
	Moving bool
}

// Namespace returns the name of the namespace.
func (l Location) Namespace() string {
	if l.InKubeSystem {
		return metav1.NamespaceSystem
	}
	return Namespace
}

// Values are what the workloads depend on.
type Values struct {
	Location      Location
	Images        images.Set
	Pull          workload.Pull
	DevicePattern string
}

// DevicePattern returns the disks that a shoot gives to csi-lvm.
func DevicePattern(config *metalv1alpha1.CsiLvmConfig) string {
	return cmp.Or(cmp.Or(config, &metalv1alpha1.CsiLvmConfig{}).DevicePattern, defaultDevicePattern)
}

// Validate checks a shoot's settings for csi-lvm.
func Validate(config *metalv1alpha1.CsiLvmConfig) field.ErrorList {
	pattern := DevicePattern(config)
	if _, err := path.Match(pattern, ""); err != nil || !strings.HasPrefix(path.Clean(pattern), "/dev/") {
		return field.ErrorList{field.Invalid(field.NewPath(shoot.ControlPlaneConfigPath, "csiLvm", "devicePattern"), pattern,
			"must be a glob below /dev/, such as /dev/sd[b-d]")}
	}
	return nil
}

// StorageClass returns the class through which new volumes are requested. All its settings are immutable.
func StorageClass(isDefault bool) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		// The resource manager leaves an annotation alone that the class does not have here, so "false" is spelt out.
		ObjectMeta:        metav1.ObjectMeta{Name: ClassName, Annotations: map[string]string{AnnotationDefaultClass: strconv.FormatBool(isDefault)}},
		Provisioner:       Provisioner,
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		ReclaimPolicy:     new(corev1.PersistentVolumeReclaimDelete),
	}
}

// Objects returns what creates, revives and removes volumes.
func Objects(values Values) []client.Object {
	account, controller := workload.Account{Name: controllerName, Namespace: values.Location.Namespace()}, controller(values)
	var onlyLock []string
	if values.Location.InKubeSystem {
		// kube-system also has the locks of Kubernetes' own controllers.
		onlyLock = []string{lockName}
	}
	return slices.Concat(
		reviverObjects(values),
		account.GrantEverywhere(controllerName,
			workload.Rule("", "persistentvolumes", workload.Read+" create update delete"),
			workload.Rule("", "persistentvolumeclaims", workload.Read+" update"),
			workload.Rule(storagev1.GroupName, "storageclasses", workload.Read),
			workload.Rule("", "nodes", "get"),
			workload.Rule("", "events", "create patch"),
		),
		account.GrantIn(values.Location.Namespace(), controllerName,
			workload.Rule("", "pods", "get create delete"),
			// Its leader lock is a Lease. An image override may bring a version before v0.9.0, which locks on Endpoints.
			workload.Rule("coordination.k8s.io", "leases", "create"),
			workload.Rule("coordination.k8s.io", "leases", "get update", onlyLock...),
			workload.Rule("", "endpoints", "create"),
			workload.Rule("", "endpoints", "get update", onlyLock...),
		),
		[]client.Object{
			account.ServiceAccount(), controller, workload.DisruptionBudget(controller),
			workload.AllowToAPIServer("allow-csi-lvm-to-apiserver", values.Location.Namespace(), controller.Spec.Selector.MatchLabels),
		},
	)
}

// reviverObjects returns the reviver with the namespace that it needs, and during a move the former one too.
func reviverObjects(values Values) []client.Object {
	objects := []client.Object{workload.Account{Name: ReviverName, Namespace: values.Location.Namespace()}.ServiceAccount(), reviver(values)}
	if !values.Location.InKubeSystem {
		objects = append(objects, workload.PrivilegedNamespace(Namespace), workload.DenyAll(Namespace))
	}
	if values.Location.Moving {
		values.Location = Location{InKubeSystem: !values.Location.InKubeSystem}
		objects = append(objects, reviverObjects(values)...)
	}
	return objects
}

func controller(values Values) *appsv1.Deployment {
	// The controller takes any value but IfNotPresent for Always. It gives its helper pods no pull secret, so where one
	// is needed they use the image that the reviver has pulled.
	helperPullPolicy := corev1.PullIfNotPresent
	if values.Pull.Policy == corev1.PullAlways && !values.Pull.NeedsSecret() {
		helperPullPolicy = corev1.PullAlways
	}
	return workload.ShootWorkload{
		Name:      controllerName,
		Namespace: values.Location.Namespace(),
		Selector:  map[string]string{v1beta1constants.LabelApp: controllerName},
		UsesAPI:   true,
		Pod: corev1.PodSpec{
			PriorityClassName: v1beta1constants.PriorityClassNameShootSystem700,
			Volumes:           []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
			Containers: []corev1.Container{{
				Name:    controllerName,
				Image:   values.Images[images.CSILVMController],
				Command: []string{"/csi-lvm-controller", "start"},
				Env: []corev1.EnvVar{
					{Name: "CSI_LVM_PROVISIONER_NAMESPACE", Value: values.Location.Namespace()},
					{Name: "CSI_LVM_PROVISIONER_IMAGE", Value: values.Images[images.CSILVMProvisioner]},
					{Name: "CSI_LVM_PULL_POLICY", Value: string(helperPullPolicy)},
					{Name: "CSI_LVM_DEVICE_PATTERN", Value: workload.Literal(values.DevicePattern)},
				},
				Resources:       workload.Requests("10m", "32Mi"),
				SecurityContext: workload.Confined(),
				VolumeMounts:    []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
			}},
		},
	}.Deployment()
}

func reviver(values Values) *appsv1.DaemonSet {
	container := corev1.Container{
		Name:            ReviverName,
		Image:           values.Images[images.CSILVMProvisioner],
		Command:         []string{"/csi-lvm-provisioner", "revivelvs"},
		Env:             []corev1.EnvVar{{Name: "CSI_LVM_MOUNTPOINT", Value: mountPoint}},
		Resources:       workload.Requests("5m", "16Mi"),
		SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
	}
	var volumes []corev1.Volume
	mount := func(name, hostPath string, propagation *corev1.MountPropagationMode) {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: hostPath, MountPropagation: propagation})
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: hostPath, Type: new(corev1.HostPathDirectoryOrCreate)},
		}})
	}
	toHost := new(corev1.MountPropagationBidirectional)
	mount("devices", "/dev", nil)
	mount("modules", "/lib/modules", nil)
	mount("data", mountPoint, toHost)
	mount("lvmbackup", "/etc/lvm/backup", toHost)
	mount("lvmcache", "/etc/lvm/cache", toHost)
	mount("lvmlock", "/run/lock/lvm", toHost)

	return workload.ShootWorkload{
		Name:      ReviverName,
		Namespace: values.Location.Namespace(),
		Selector:  map[string]string{v1beta1constants.LabelApp: ReviverName},
		Pod: corev1.PodSpec{
			ServiceAccountName: ReviverName,
			PriorityClassName:  v1beta1constants.PriorityClassNameShootSystem900,
			Containers:         []corev1.Container{container},
			Volumes:            volumes,
		},
	}.DaemonSet()
}
