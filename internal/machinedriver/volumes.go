package machinedriver

import (
	"context"
	"regexp"
	"slices"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
)

// GetVolumeIDs names the volumes for which a drain waits after a pod's eviction, first until they leave the node and then
// until a VolumeAttachment shows them on another. Only an attached CSI volume that is not local can do both. For any other,
// the drain would run into a timeout.
func (d *Driver) GetVolumeIDs(ctx context.Context, request *driver.GetVolumeIDsRequest) (*driver.GetVolumeIDsResponse, error) {
	response := &driver.GetVolumeIDsResponse{}
	for _, volume := range request.PVSpecs {
		if volume == nil || volume.CSI == nil || protection.IsLocal(volume) {
			continue
		}
		name := "kubernetes.io/csi/" + volume.CSI.Driver + "^" + volume.CSI.VolumeHandle
		if d.mayBeAttached(ctx, corev1.UniqueVolumeName(name)) {
			// The drain matches the ID as a regular expression against the names in the Node's status.
			response.VolumeIDs = append(response.VolumeIDs, "^"+regexp.QuoteMeta(name)+"$")
		}
	}
	return response, nil
}

// mayBeAttached is also true if the Nodes cannot be read, because the drain would not wait after an error.
func (d *Driver) mayBeAttached(ctx context.Context, name corev1.UniqueVolumeName) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	nodes := &corev1.NodeList{}
	if err := d.options.Nodes.List(ctx, nodes, client.UnsafeDisableDeepCopy); err != nil {
		klog.FromContext(ctx).Error(err, "Taking a volume for attached, since the Nodes cannot be read", "volume", name)
		return true
	}
	return slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool {
		return slices.ContainsFunc(node.Status.VolumesAttached, func(attached corev1.AttachedVolume) bool { return attached.Name == name })
	})
}
