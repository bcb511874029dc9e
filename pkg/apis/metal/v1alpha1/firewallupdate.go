package v1alpha1

import "time"

const (
	// AnnotationUpdateFirewallImage on a Shoot asks for the newest patch of the firewall's image. Its value is the time of
	// the request, as in RFC 3339. A request counts once, and only if it is later than the one before.
	AnnotationUpdateFirewallImage = GroupName + "/update-firewall-image"
	// UpdateFirewallImageNow is the value that admission replaces with the present time.
	UpdateFirewallImageNow = "now"
)

// FirewallUpdateTime returns the time in AnnotationUpdateFirewallImage, or zero if the annotations have none.
func FirewallUpdateTime(annotations map[string]string) time.Time {
	requested, _ := time.Parse(time.RFC3339, annotations[AnnotationUpdateFirewallImage]) // Admission refuses other values.
	return requested
}

// RequestsFirewallUpdate reports whether a Shoot's annotations hold a later request than the earlier ones.
func RequestsFirewallUpdate(annotations, earlier map[string]string) bool {
	return FirewallUpdateTime(annotations).After(FirewallUpdateTime(earlier))
}
