package csilvm_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("csi-lvm", func() {
	It("takes the established disks unless the shoot names others", func() {
		Expect(csilvm.DevicePattern(nil)).To(Equal("/dev/nvme[0-1]n[0-9]"))
		Expect(csilvm.DevicePattern(&metalv1alpha1.CsiLvmConfig{})).To(Equal("/dev/nvme[0-1]n[0-9]"))
		Expect(csilvm.DevicePattern(&metalv1alpha1.CsiLvmConfig{DevicePattern: "/dev/sd[b-d]"})).To(Equal("/dev/sd[b-d]"))
	})

	DescribeTable("refuses the pattern", func(pattern string) {
		Expect(csilvm.Validate(&metalv1alpha1.CsiLvmConfig{DevicePattern: pattern})).To(ConsistOf(HaveField("Field", HaveSuffix("csiLvm.devicePattern"))))
	},
		Entry(nil, "sd*"),
		Entry(nil, "/dev/sd[b"),
		Entry(nil, "/dev/../etc/*"),
	)

	It("keeps what existing volumes depend on", func() {
		reviver := fixture.Named[*appsv1.DaemonSet](csilvm.Objects(csilvm.Values{}), "csi-lvm-reviver").Spec.Template.Spec
		Expect(reviver.Containers[0].Env).To(ConsistOf(corev1.EnvVar{Name: "CSI_LVM_MOUNTPOINT", Value: "/tmp/csi-lvm"}))
		Expect(reviver.Containers[0].VolumeMounts).To(ContainElement(And(
			HaveField("MountPath", "/tmp/csi-lvm"), HaveField("MountPropagation", HaveValue(Equal(corev1.MountPropagationBidirectional))))))
		Expect(fixture.Raw(csilvm.StorageClass(false)).Raw).To(MatchJSON(
			`{"metadata": {"name": "csi-lvm", "annotations": {"storageclass.kubernetes.io/is-default-class": "false"}},
			"provisioner": "metal-stack.io/csi-lvm", "reclaimPolicy": "Delete", "volumeBindingMode": "WaitForFirstConsumer"}`))
	})

	DescribeTable("has its helper pods pull", func(policy, encodedSecret, expected string) {
		pull, err := workload.PullFrom(&configv1alpha1.ControllerConfiguration{
			ImagePullPolicy: policy, ImagePullSecret: &configv1alpha1.ImagePullSecret{EncodedDockerConfigJSON: encodedSecret},
		})
		Expect(err).NotTo(HaveOccurred())
		controller := fixture.Named[*appsv1.Deployment](csilvm.Objects(csilvm.Values{Pull: pull}), "csi-lvm-controller")
		Expect(controller.Spec.Template.Spec.Containers[0].Env).To(ContainElement(corev1.EnvVar{Name: "CSI_LVM_PULL_POLICY", Value: expected}))
	},
		Entry("always on request", "Always", "", "Always"),
		Entry("not always when the operator says never", "Never", "", "IfNotPresent"),
		Entry("not always from a registry that they cannot sign in to", "Always", "e30=", "IfNotPresent"),
	)
})
