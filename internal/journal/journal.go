// Package journal writes the Kubernetes events that tell what was allocated, freed or rolled.
package journal

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
)

// maxNoteBytes is the API server's limit. It refuses a longer event whole.
const maxNoteBytes = 1024

// Reason is a kind of event.
type Reason string

// The reasons. Operators filter by them.
const (
	NodeNetworkAllocated Reason = "NodeNetworkAllocated"
	NodeNetworkFound     Reason = "NodeNetworkFound"
	NodeNetworkFreed     Reason = "NodeNetworkFreed"
	EgressIPClaimed      Reason = "EgressIPClaimed"
	IPReleased           Reason = "IPReleased"
	IPFreed              Reason = "IPFreed"
	MachineAllocated     Reason = "MachineAllocated"
	MachineFound         Reason = "MachineFound"
	MachineFreed         Reason = "MachineFreed"
	FirewallRequested    Reason = "FirewallRequested"
	FirewallAdopted      Reason = "FirewallAdopted"
	FirewallReleased     Reason = "FirewallReleased"
	FirewallRestarted    Reason = "FirewallRestarted"
	FirewallRolling      Reason = "FirewallRolling"
	FirewallDeleted      Reason = "FirewallDeleted"
	FirewallStrategyKept Reason = "FirewallStrategyKept"
	PoolRolling          Reason = "PoolRolling"
	PoolUpdatingInPlace  Reason = "PoolUpdatingInPlace"
)

func (r Reason) action() string {
	switch r {
	case NodeNetworkFreed, IPReleased, IPFreed, MachineFreed, FirewallDeleted:
		return "Free"
	case FirewallRolling, PoolRolling:
		return "Roll"
	case FirewallStrategyKept, PoolUpdatingInPlace:
		return "Update"
	case FirewallAdopted, FirewallReleased:
		return "HandOver"
	case FirewallRestarted:
		return "Restart"
	default:
		return "Allocate"
	}
}

// Journal writes events on one object.
type Journal struct {
	recorder  events.EventRecorder
	regarding runtime.Object
}

// For returns the journal of an object.
func For(recorder events.EventRecorder, regarding runtime.Object) Journal {
	return Journal{recorder: recorder, regarding: regarding}
}

// Record writes an event in the background. The subject names what it happened to: the recorder merges events that
// differ only in their text, and would report the first of several freed IPs alone.
func (j Journal) Record(reason Reason, subject, format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	note = strings.ToValidUTF8(note[:min(len(note), maxNoteBytes)], "")
	j.recorder.Eventf(j.regarding, &corev1.ObjectReference{Name: subject}, corev1.EventTypeNormal, string(reason), reason.action(), "%s", note)
}
