// Package protection keeps a worker that holds data from being wiped without consent.
//
// The guard runs in the machine driver, and marks each Machine and Node. Two admission policies refuse to delete what is
// marked, the driver checks again before it frees, and the provider reports what waits.
package protection

import (
	"encoding/json"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// AnnotationState holds the State of a Machine or a Node. The provider's chart reads it too.
	AnnotationState = metalv1alpha1.GroupName + "/protection"
	// annotationVolumes lists a Machine's local volumes as JSON. It is absent until the guard has seen the shoot.
	annotationVolumes = metalv1alpha1.GroupName + "/local-volumes"
)

// State says whether a worker may be deleted.
type State string

// The states.
const (
	// Unseen has become a node, but its volumes have not been checked yet. It counts as protected.
	Unseen State = ""
	// Protected has a volume without consent.
	Protected State = "Protected"
	// Queued has consent, and waits until its pool can spare it.
	Queued State = "Queued"
	// Unprotected has no volume, or consent for each from within the shoot.
	Unprotected State = "Unprotected"
	// Allowed has the consent that the provider has put on its class.
	Allowed State = "Allowed"
)

func (s State) allowsDeletion() bool { return s == Unprotected || s == Allowed }

// consent is the reason why a volume does not protect its node.
type consent string

const (
	noConsent consent = ""
	// byOwner is an annotation, or the claim's deletion.
	byOwner consent = "Owner"
	// byPod comes from a pod, which the drain evicts. It is therefore remembered while the Machine is being deleted.
	byPod consent = "Pod"
)

// volume is a PersistentVolume with data on a node's own disks.
type volume struct {
	Name string `json:"name"`
	// Claim is "<namespace>/<name>", and empty if the volume is released.
	Claim   string  `json:"claim,omitempty"`
	Consent consent `json:"consent,omitempty"`
}

// stateOf follows the same rule as the policy in the provider's chart.
func stateOf(machine *machinev1alpha1.Machine) State {
	if state, marked := machine.Annotations[AnnotationState]; marked || BecameNode(machine) {
		return State(state)
	}
	return Unprotected
}

// BecameNode reports whether a Machine has joined the shoot. A restored Machine shows that only by its phase.
func BecameNode(machine *machinev1alpha1.Machine) bool {
	phase := machine.Status.CurrentStatus.Phase
	return len(machine.Status.Conditions) > 0 || phase == machinev1alpha1.MachineRunning || phase == machinev1alpha1.MachineUnknown
}

// volumesOf returns what the guard last saw. A damaged annotation counts as none.
func volumesOf(machine *machinev1alpha1.Machine) (volumes []volume, seen bool) {
	err := json.Unmarshal([]byte(machine.Annotations[annotationVolumes]), &volumes)
	return volumes, err == nil
}

// ProtectedVolumes names the volumes that keep a Machine's server from being wiped. It is nil if they have not been checked yet.
func ProtectedVolumes(machine *machinev1alpha1.Machine) []string {
	switch stateOf(machine) {
	case Unseen:
		return nil
	case Protected:
		volumes, _ := volumesOf(machine)
		return withoutConsent(volumes)
	default:
		return []string{}
	}
}

// withoutConsent names the volumes that protect their node, by their claims where they have one.
func withoutConsent(volumes []volume) []string {
	var names []string
	for _, v := range volumes {
		switch {
		case v.Consent != noConsent:
		case v.Claim != "":
			names = append(names, v.Claim)
		default:
			names = append(names, "released volume "+v.Name)
		}
	}
	return names
}

// annotate removes the annotation for an empty value.
func annotate(object *metav1.ObjectMeta, key, value string) {
	if value == "" {
		delete(object.Annotations, key)
	} else {
		metav1.SetMetaDataAnnotation(object, key, value)
	}
}

// consentCommand is what an owner runs in the shoot to let one node go.
func consentCommand(node string) string {
	return "kubectl annotate node " + node + " " + metalv1alpha1.AnnotationAllowWipe + "=true"
}
