package validation

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// clockSkew is how far the clock of whoever writes a time may be ahead of ours.
const clockSkew = 5 * time.Minute

// checkFirewallUpdate refuses a time in the future, which would take effect at once and mask all requests until then.
func (r *Report) checkFirewallUpdate(path *field.Path, annotations map[string]string) {
	value, isSet := annotations[metalv1alpha1.AnnotationUpdateFirewallImage]
	if requested := metalv1alpha1.FirewallUpdateTime(annotations); isSet && (requested.IsZero() || time.Until(requested) > clockSkew) {
		r.Add(field.Invalid(path.Key(metalv1alpha1.AnnotationUpdateFirewallImage), value,
			`must be "now", or a time such as 2026-01-02T15:04:05Z that is not in the future`))
	}
}

// checkConsent warns of a value such as "yes". It is no consent, so the roll would stay held.
func (r *Report) checkConsent(path *field.Path, annotations map[string]string) {
	if value, isSet := annotations[metalv1alpha1.AnnotationAllowWipe]; isSet && value != "false" && !metalv1alpha1.AllowsWipe(annotations) {
		r.Warn(path.Key(metalv1alpha1.AnnotationAllowWipe), fmt.Sprintf(`%.20q is no consent; only "true" lets nodes with local volumes be wiped`, value))
	}
}
