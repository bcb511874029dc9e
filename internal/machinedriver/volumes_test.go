package machinedriver_test

import (
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

var _ = Describe("A drain", func() {
	It("waits for a network volume, and for no local one, if the Nodes cannot be read", func(ctx SpecContext) {
		csi := func(name string) *corev1.PersistentVolumeSpec {
			return &corev1.PersistentVolumeSpec{PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: name, VolumeHandle: "data"}}}
		}
		network, local := csi("csi.trident.netapp.io"), csi("lvm.csi.metal-stack.io")
		local.NodeAffinity = hardware.PinnedTo("topology.lvm.csi/node", "drained")

		subject := machinedriver.New(nil, nil, nil, nil, machinedriver.Options{Nodes: inmemory.Unreachable()})
		request := &driver.GetVolumeIDsRequest{PVSpecs: []*corev1.PersistentVolumeSpec{network, local, nil}}
		Expect(subject.GetVolumeIDs(ctx, request)).To(HaveField("VolumeIDs", ConsistOf(ContainSubstring("trident"))))
	})
})
