package powercycle

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// taintScaleDown is on a node that cluster-autoscaler drains.
	taintScaleDown = "ToBeDeletedByClusterAutoscaler"
	// taintRoll is on the old nodes of a roll, which deletes an unready one at once.
	taintRoll = "deployment.machine.sapcloud.io/prefer-no-schedule"
	// minHealthTimeout keeps machine-controller-manager from replacing a healthy node while it boots.
	minHealthTimeout = 2 * bootTime
)

// worker is a Node and the Machine of the same name. Either may be nil. The Node is its owner's to edit, so only the Machine
// leads to a server.
type worker struct {
	name    string
	node    *corev1.Node
	machine *machinev1alpha1.Machine
}

func readWorkers(ctx context.Context, seed, shoot client.Reader, namespace string) (map[string]worker, error) {
	machines, nodes := &machinev1alpha1.MachineList{}, &corev1.NodeList{}
	if err := shoot.List(ctx, nodes); err != nil {
		return nil, fmt.Errorf("listing the Nodes: %w", err)
	}
	if err := seed.List(ctx, machines, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing the Machines: %w", err)
	}
	workers := map[string]worker{}
	for _, machine := range machines.Items {
		workers[machine.Name] = worker{name: machine.Name, machine: &machine}
	}
	for _, node := range nodes.Items {
		workers[node.Name] = worker{name: node.Name, node: &node, machine: workers[node.Name].machine}
	}
	return workers, nil
}

// describe leaves out the pool's setting.
func (w worker) describe() Node {
	n := Node{Name: w.name}
	if w.node != nil {
		n.Requested = w.node.Annotations[metalv1alpha1.AnnotationPowerCycle] == "true" && !w.inheritsRequest()
		n.BootID = w.node.Status.NodeInfo.BootID
		for _, condition := range w.node.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				n.Ready, n.Since = condition.Status == corev1.ConditionTrue, condition.LastTransitionTime.Time
			}
		}
	}
	if w.machine == nil {
		n.Refusal = "it has no Machine"
		return n
	}
	n.Record, n.Serves = RecordOf(w.machine), protection.BecameNode(w.machine) && w.machine.DeletionTimestamp == nil
	if w.node == nil {
		return n
	}

	phase, config := w.machine.Status.CurrentStatus.Phase, w.machine.Spec.MachineConfiguration
	updateFailed := phase == machinev1alpha1.MachineInPlaceUpdateFailed
	switch {
	case w.machine.DeletionTimestamp != nil, w.node.DeletionTimestamp != nil:
		n.Refusal = "it is being drained and deleted"
	case n.Ready && config != nil && config.MachineHealthTimeout != nil && config.MachineHealthTimeout.Duration < minHealthTimeout:
		n.Refusal = "its pool's machineHealthTimeout is below " + minHealthTimeout.String() + ", so it could be replaced while it boots"
	case n.Ready && w.hasTaint(taintRoll):
		n.Obstacle = "its pool is being rolled"
	case w.hasTaint(taintScaleDown):
		n.Obstacle = "cluster-autoscaler is draining it"
	case phase == machinev1alpha1.MachineInPlaceUpdating, phase == machinev1alpha1.MachineInPlaceUpdateSuccessful,
		metav1.HasLabel(w.node.ObjectMeta, machinev1alpha1.LabelKeyNodeSelectedForUpdate) && !updateFailed:
		n.Obstacle = "it is being updated in place"
	case w.machine.Spec.ProviderID == "", phase == "", phase == machinev1alpha1.MachinePending, phase == machinev1alpha1.MachineCrashLoopBackOff:
		n.Serves, n.Obstacle = false, "it has not joined yet"
	case machineutils.IsPreserved(w.machine):
		n.NeedsRequest = "its Machine is preserved"
	case machineutils.IsFailed(w.machine), updateFailed:
		n.NeedsRequest = "its Machine has failed"
	case w.node.Spec.Unschedulable:
		n.NeedsRequest = "it is cordoned"
	}
	return n
}

func (w worker) hasTaint(key string) bool {
	return slices.ContainsFunc(w.node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

// drainObstacle is empty once a cordoned node has no pod left that kubectl would evict.
func (w worker) drainObstacle(ctx context.Context, shoot client.Reader) (string, error) {
	pods := &corev1.PodList{}
	if err := shoot.List(ctx, pods, &client.ListOptions{Raw: &metav1.ListOptions{FieldSelector: "spec.nodeName=" + w.name}}); err != nil {
		return "its pods cannot be read", fmt.Errorf("listing the pods of Node %s: %w", w.name, err)
	}
	for _, pod := range pods.Items {
		owner := metav1.GetControllerOf(&pod)
		stays := owner != nil && owner.Kind == "DaemonSet" || metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
		if !stays && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			return "it is cordoned and still has pods: finish its drain, or uncordon it", nil
		}
	}
	return "", nil
}

// inheritsRequest reports whether the annotation comes from the pool. machine-controller-manager would put it back after each
// cycle, and the pool's nodes would restart for ever.
func (w worker) inheritsRequest() bool {
	return w.machine != nil && metav1.HasAnnotation(w.machine.Spec.NodeTemplateSpec.ObjectMeta, metalv1alpha1.AnnotationPowerCycle) ||
		strings.Contains(w.node.Annotations[machineutils.LastAppliedALTAnnotation], strconv.Quote(metalv1alpha1.AnnotationPowerCycle))
}

// ignoredRequest says why the Node's annotation is no request. It is empty if it is one, or if there is none.
func (w worker) ignoredRequest() string {
	switch value, has := w.node.Annotations[metalv1alpha1.AnnotationPowerCycle]; {
	case has && w.inheritsRequest():
		return "the annotation " + metalv1alpha1.AnnotationPowerCycle + " is ignored, because it comes from the pool"
	case has && value != "true":
		return "the annotation " + metalv1alpha1.AnnotationPowerCycle + " is ignored, because its value is not true"
	}
	return ""
}
