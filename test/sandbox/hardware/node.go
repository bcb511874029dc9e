package hardware

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/metal-stack/metal-go/api/models"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// join registers a machine as its kubelet would, already with what metal-ccm would add.
func (r *rack) join(ctx context.Context, machine *models.V1MachineResponse) error {
	if machine.Allocation.UserData == "" {
		return fmt.Errorf("machine %s has no user data, so no kubelet starts on it", *machine.Allocation.Name)
	}
	shoot := r.Shoot()
	if shoot == nil {
		return errors.New("the shoot's API server is down")
	}
	node := nodeFor(machine)
	node.Status.NodeInfo.KubeletVersion = "v" + r.KubeletVersion(node.Labels[v1beta1constants.LabelWorkerPool])
	return client.IgnoreAlreadyExists(shoot.Create(ctx, node))
}

func nodeFor(machine *models.V1MachineResponse) *corev1.Node {
	hostname, now := *machine.Allocation.Hostname, metav1.Now()
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(*machine.Hardware.CPUCores), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(*machine.Hardware.Memory, resource.BinarySI),
	}
	addresses := []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: hostname}}
	for _, ip := range primaryNetwork(machine).Ips {
		addresses = append(addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip})
	}
	labels := labelsFromTags(machine.Tags)
	labels[corev1.LabelHostname], labels[corev1.LabelOSStable] = hostname, "linux"

	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: hostname, Labels: labels},
		Spec:       corev1.NodeSpec{ProviderID: fmt.Sprintf("metal://%s/%s", *machine.Partition.ID, *machine.ID)},
		Status: corev1.NodeStatus{
			Addresses:   addresses,
			Capacity:    capacity,
			Allocatable: capacity,
			NodeInfo:    corev1.NodeSystemInfo{OperatingSystem: "linux", OSImage: *machine.Allocation.Image.ID},
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now, LastTransitionTime: now,
			}},
		},
	}
}

// labelsFromTags turns each key=value tag into a label, but for the one that metal-ccm leaves out.
func labelsFromTags(tags []string) map[string]string {
	labels := map[string]string{}
	for _, tag := range tags {
		key, value, ok := strings.Cut(tag, "=")
		valid := len(validation.IsQualifiedName(key)) == 0 && len(validation.IsValidLabelValue(value)) == 0
		if ok && valid && key != v1beta1constants.LabelNodeLocalDNS {
			labels[key] = value
		}
	}
	return labels
}
