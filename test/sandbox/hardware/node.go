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
	cloudproviderapi "k8s.io/cloud-provider/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// join registers a machine as its kubelet would.
func (r *rack) join(ctx context.Context, machine *models.V1MachineResponse) error {
	if machine.Allocation.UserData == "" {
		return fmt.Errorf("machine %s has no user data, so no kubelet starts on it", *machine.Allocation.Name)
	}
	shoot := r.Shoot()
	if shoot == nil {
		return errors.New("the shoot's API server is down")
	}
	node := NodeFor(machine)
	node.Status.NodeInfo.KubeletVersion = "v" + r.KubeletVersion(node.Labels[v1beta1constants.LabelWorkerPool])
	return client.IgnoreAlreadyExists(shoot.Create(ctx, node))
}

// setUnreachable does at once what kube-controller-manager does for a Node whose kubelet has fallen silent, or undoes
// that. It writes only on a change, so that a test can set a Node's readiness itself.
func (r *rack) setUnreachable(ctx context.Context, machine *models.V1MachineResponse, unreachable bool) error {
	allocation, shoot := *machine.Allocation.Allocationuuid, r.Shoot()
	if r.unreachable[allocation] == unreachable || shoot == nil {
		return nil
	}
	ready := readyCondition()
	if unreachable {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "The kubelet has stopped reporting."
	}
	node := &corev1.Node{}
	if err := shoot.Get(ctx, client.ObjectKey{Name: *machine.Allocation.Hostname}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	for i, condition := range node.Status.Conditions {
		if condition.Type == ready.Type {
			node.Status.Conditions[i] = ready
		}
	}
	if err := shoot.Status().Update(ctx, node); err != nil {
		return err
	}
	r.unreachable[allocation] = unreachable
	return nil
}

func readyCondition() corev1.NodeCondition {
	now := metav1.Now()
	return corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now, LastTransitionTime: now}
}

// NodeFor returns the Node of an external kubelet, which waits for metal-ccm to give it a provider ID and addresses.
func NodeFor(machine *models.V1MachineResponse) *corev1.Node {
	hostname := *machine.Allocation.Hostname
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(*machine.Hardware.CPUCores), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(*machine.Hardware.Memory, resource.BinarySI),
	}
	labels := labelsFromTags(machine.Tags)
	labels[corev1.LabelHostname], labels[corev1.LabelOSStable] = hostname, "linux"

	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: hostname, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: cloudproviderapi.TaintExternalCloudProvider, Value: "true", Effect: corev1.TaintEffectNoSchedule}}},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity,
			NodeInfo:    corev1.NodeSystemInfo{OperatingSystem: "linux", OSImage: *machine.Allocation.Image.ID},
			Conditions:  []corev1.NodeCondition{readyCondition()},
		},
	}
}

// labelsFromTags returns the labels that a kubelet has from Gardener. No user data runs here, so they are read from the tags.
func labelsFromTags(tags []string) map[string]string {
	labels := map[string]string{}
	for _, tag := range tags {
		if key, value, _ := strings.Cut(tag, "="); strings.Contains(key, ".gardener.cloud/") || key == corev1.LabelArchStable {
			labels[key] = value
		}
	}
	return labels
}
