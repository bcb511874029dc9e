package v1alpha1

import "time"

// AnnotationAllowWipe with the value "true" consents to the loss of local volumes. It goes on a Node, a claim, a
// StorageClass, a worker pool or a Shoot.
const AnnotationAllowWipe = GroupName + "/allow-wipe"

// Annotations on a Node.
const (
	// AnnotationPowerCycle with the value "true" asks for one power cycle of the node's server. The machine driver removes it.
	AnnotationPowerCycle = GroupName + "/power-cycle"
	// AnnotationPowerCycleStatus is where the machine driver says what became of the last power cycle, or why one waits.
	AnnotationPowerCycleStatus = GroupName + "/power-cycle-status"
)

// Annotations on a Shoot.
const (
	// AnnotationKeepWorkerHash, whatever its value, makes every pool keep its MachineClass name, so that no node rolls.
	AnnotationKeepWorkerHash = "cluster.metal-stack.io/keep-worker-hash"
	// AnnotationUseWorkerHashPrefix, followed by a pool's name, states the hash that the pool keeps.
	// It counts only together with AnnotationKeepWorkerHash.
	AnnotationUseWorkerHashPrefix = "cluster.metal-stack.io/use-worker-hash-"
	// AnnotationUpdateFirewallImage on a Shoot asks for the newest patch of the firewall's image. Its value is the time of
	// the request, as in RFC 3339. A request counts once, and only if it is later than the one before.
	AnnotationUpdateFirewallImage = GroupName + "/update-firewall-image"
	// UpdateFirewallImageNow is the value that admission replaces with the present time.
	UpdateFirewallImageNow = "now"
)

// AllowsWipe reports whether the annotations of an object consent to the loss of local volumes.
func AllowsWipe(annotations map[string]string) bool {
	return annotations[AnnotationAllowWipe] == "true"
}

// FirewallUpdateTime returns the time in AnnotationUpdateFirewallImage, or zero if the annotations have none.
func FirewallUpdateTime(annotations map[string]string) time.Time {
	requested, _ := time.Parse(time.RFC3339, annotations[AnnotationUpdateFirewallImage]) // Admission refuses other values.
	return requested
}

// RequestsFirewallUpdate reports whether a Shoot's annotations hold a later request than the earlier ones.
func RequestsFirewallUpdate(annotations, earlier map[string]string) bool {
	return FirewallUpdateTime(annotations).After(FirewallUpdateTime(earlier))
}
