// Package events writes the Kubernetes events that tell what was allocated, freed, rolled or refused.
package events

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientevents "k8s.io/client-go/tools/events"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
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
	NodeHeld             Reason = "NodeHeld"
	FirewallRequested    Reason = "FirewallRequested"
	FirewallAdopted      Reason = "FirewallAdopted"
	FirewallReleased     Reason = "FirewallReleased"
	FirewallRestarted    Reason = "FirewallRestarted"
	FirewallRolling      Reason = "FirewallRolling"
	FirewallDeleted      Reason = "FirewallDeleted"
	FirewallStrategyKept Reason = "FirewallStrategyKept"
	PoolRolling          Reason = "PoolRolling"
	PoolUpdatingInPlace  Reason = "PoolUpdatingInPlace"
	PoolConfigIgnored    Reason = "PoolConfigIgnored"
	LimitsExceeded       Reason = "LimitsExceeded"

	MachineTagsUpdated  Reason = "MachineTagsUpdated"
	MachineTagsOutdated Reason = "MachineTagsOutdated"

	FirewallAccessRenewed Reason = "FirewallAccessRenewed"
	FirewallReplaced      Reason = "FirewallReplaced"
	FirewallKept          Reason = "FirewallKept"

	PowerCycled       Reason = "PowerCycled"
	PowerCycleFailed  Reason = "PowerCycleFailed"
	PowerCycleWaiting Reason = "PowerCycleWaiting"
	PowerCycleRefused Reason = "PowerCycleRefused"

	UnknownDefaultStorageClass Reason = "UnknownDefaultStorageClass"
	LocalVolumesRemain         Reason = "LocalVolumesRemain"
	DurosVolumesRemain         Reason = "DurosVolumesRemain"
	ResourcesMayRemain         Reason = "ResourcesMayRemain"

	AuditForwarderDeployed Reason = "AuditForwarderDeployed"
	AuditForwarderStopped  Reason = "AuditForwarderStopped"
	AuditForwarderRemoved  Reason = "AuditForwarderRemoved"
	AuditRefused           Reason = "AuditRefused"
	AuditDegraded          Reason = "AuditDegraded"

	EnvironmentCreated Reason = "EnvironmentCreated"
	EnvironmentRemoved Reason = "EnvironmentRemoved"
	EnvironmentDeleted Reason = "EnvironmentDeleted"
	EnvironmentFailed  Reason = "EnvironmentFailed"
	EnvironmentRevoked Reason = "EnvironmentRevoked"
)

func (r Reason) action() string {
	switch r {
	case NodeNetworkFreed, IPReleased, IPFreed, MachineFreed, NodeHeld, FirewallDeleted:
		return "Free"
	case FirewallRolling, FirewallReplaced, FirewallKept, PoolRolling:
		return "Roll"
	case FirewallStrategyKept, PoolUpdatingInPlace, MachineTagsUpdated, MachineTagsOutdated:
		return "Update"
	case FirewallAdopted, FirewallReleased:
		return "HandOver"
	case FirewallRestarted, PowerCycled, PowerCycleFailed, PowerCycleWaiting, PowerCycleRefused:
		return "Restart"
	case FirewallAccessRenewed:
		return "Renew"
	case AuditForwarderDeployed, AuditForwarderStopped, AuditRefused, AuditDegraded, EnvironmentCreated, EnvironmentFailed:
		return "Deploy"
	case AuditForwarderRemoved, EnvironmentRemoved, EnvironmentDeleted, EnvironmentRevoked:
		return "Remove"
	case PoolConfigIgnored, LimitsExceeded, UnknownDefaultStorageClass, LocalVolumesRemain, DurosVolumesRemain:
		return "Reconcile"
	case ResourcesMayRemain:
		return "ForceDelete"
	default:
		return "Allocate"
	}
}

// Recorder writes events on one object.
type Recorder struct {
	recorder  clientevents.EventRecorder
	regarding runtime.Object
}

// For returns the Recorder for an object.
func For(recorder clientevents.EventRecorder, regarding runtime.Object) Recorder {
	return Recorder{recorder: recorder, regarding: regarding}
}

// Record writes an event in the background. The subject names what it happened to: the recorder merges events that
// differ only in their text, and would report the first of several freed IPs alone.
func (r Recorder) Record(reason Reason, subject, format string, args ...any) {
	r.write(corev1.EventTypeNormal, reason, subject, fmt.Sprintf(format, args...))
}

// Warn is Record for something that needs an edit.
func (r Recorder) Warn(reason Reason, subject, format string, args ...any) {
	r.write(corev1.EventTypeWarning, reason, subject, fmt.Sprintf(format, args...))
}

func (r Recorder) write(eventType string, reason Reason, subject, note string) {
	r.recorder.Eventf(r.regarding, &corev1.ObjectReference{Name: subject}, eventType, string(reason), reason.action(), "%s", excerpt.Of(note, maxNoteBytes))
}
