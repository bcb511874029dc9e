package hardware

import (
	"context"
	"fmt"
	"slices"
	"strings"

	nodeagentconfigv1alpha1 "github.com/gardener/gardener/pkg/apis/config/nodeagent/v1alpha1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	versionutils "github.com/gardener/gardener/pkg/utils/version"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-go/api/models"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// updateInPlace does gardener-node-agent's part of an in-place update. It acts on a Node that machine-controller-manager
// has drained and declared ready for it, and reports the result in a label.
func (r *rack) updateInPlace(ctx context.Context, machine *models.V1MachineResponse) error {
	shoot := r.Shoot()
	pool := labelsFromTags(machine.Tags)[v1beta1constants.LabelWorkerPool]
	imageVersion := r.InPlaceImageVersion(pool)
	if shoot == nil || imageVersion == "" {
		return nil
	}
	node := &corev1.Node{}
	if err := shoot.Get(ctx, client.ObjectKey{Name: *machine.Allocation.Hostname}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	if metav1.HasLabel(node.ObjectMeta, machinev1alpha1.LabelKeyNodeUpdateResult) || !slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == machinev1alpha1.NodeInPlaceUpdate && condition.Reason == machinev1alpha1.ReadyForUpdate
	}) {
		return nil
	}
	// The real agent reports no result in this case either, so the Node stays drained.
	if err := checkOSVersion(*machine.Allocation.Image.ID, imageVersion); err != nil {
		return fmt.Errorf("node %s: %w", node.Name, err)
	}

	patch := client.MergeFrom(node.DeepCopy())
	node.Status.NodeInfo.KubeletVersion = "v" + r.KubeletVersion(pool)
	if err := shoot.Status().Patch(ctx, node, patch); err != nil {
		return err
	}
	patch = client.MergeFrom(node.DeepCopy())
	metav1.SetMetaDataLabel(&node.ObjectMeta, machinev1alpha1.LabelKeyNodeUpdateResult, machinev1alpha1.LabelValueNodeUpdateSuccessful)
	return shoot.Patch(ctx, node, patch)
}

// checkOSVersion compares as the real agent does, which takes a mismatch for a pending update of the operating system.
// os-metal-extension gives it no command for that.
func checkOSVersion(imageID, poolVersion string) error {
	reported := nodeagentconfigv1alpha1.OSVersionRegex.FindString(prettyName(imageID))
	matches, err := versionutils.CompareVersions(reported, "=", poolVersion)
	if err == nil && !matches {
		return fmt.Errorf("no command updates the operating system from %s to %s, so nothing is updated in place", reported, poolVersion)
	}
	return err
}

// prettyName is PRETTY_NAME in an image's /etc/os-release. metal-stack leaves it as the distribution has written it:
// Ubuntu names its point release, and Debian its major version.
func prettyName(imageID string) string {
	version := strings.Split(imageID[strings.LastIndex(imageID, "-")+1:], ".")
	if strings.HasPrefix(imageID, "ubuntu-") && len(version) > 1 {
		return "Ubuntu " + version[0] + "." + version[1] + ".4 LTS"
	}
	return "Debian GNU/Linux " + version[0]
}
