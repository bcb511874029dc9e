package validate

import (
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
)

// maxProjectAndShootName is what Gardener's ShootValidator allows for the two names together when a Shoot is created.
const maxProjectAndShootName = 21

// checkMetadata is for Secrets and bindings. For Shoots and profiles, it is part of Gardener's validation.
func (o *object) checkMetadata(meta metav1.ObjectMeta) {
	apiserver.CompleteMetadata(&meta, true)
	o.report.Add(apivalidation.ValidateObjectMeta(&meta, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))...)
}

// checkNameLength only warns, because only the garden knows the project's name, and whether the Shoot exists already.
func (o *object) checkNameLength(shoot *gardencorev1beta1.Shoot) {
	project, isConventional := strings.CutPrefix(shoot.Namespace, gardenerutils.ProjectNamespacePrefix)
	if !isConventional {
		project = "x" // The shortest name that the project can have.
	}
	if shoot.CreationTimestamp.IsZero() && o.predecessor == nil && len(project+shoot.Name) > maxProjectAndShootName {
		o.report.Warn(field.NewPath("metadata", "name"),
			fmt.Sprintf("Gardener refuses a new Shoot if its name and its project's name together have more than %d characters", maxProjectAndShootName))
	}
}
