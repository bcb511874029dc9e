package validation

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// checkConsent warns of a value such as "yes". It is no consent, so the roll would stay held.
func (r *Report) checkConsent(path *field.Path, annotations map[string]string) {
	if value, isSet := annotations[metalv1alpha1.AnnotationAllowWipe]; isSet && value != "false" && !metalv1alpha1.AllowsWipe(annotations) {
		r.Warn(path.Key(metalv1alpha1.AnnotationAllowWipe), fmt.Sprintf(`%.20q is no consent; only "true" lets nodes with local volumes be wiped`, value))
	}
}
