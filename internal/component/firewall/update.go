package firewall

import (
	"slices"
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationServedUpdate is the Shoot's own annotation. On the deployment, it holds the last request that was served.
const annotationServedUpdate = metalv1alpha1.AnnotationUpdateFirewallImage

// AwaitsUpdate reports whether the Shoot asks for an update of the image that the deployment has not had.
func AwaitsUpdate(s *shoot.Shoot, deployment *firewallv2.FirewallDeployment) bool {
	return s.FirewallUpdateTime.After(metalv1alpha1.FirewallUpdateTime(deployment.Annotations))
}

// Update serves a Shoot's request for the newest patch of its firewall's image. The manager's maintenance annotation
// cannot do that: the manager may drop it unseen, and obeys it only with automatic updates and a patch level.
type Update struct {
	// Images are those of metal-api, by ID.
	Images  map[string]metal.ImageDetails
	Running []metal.Machine
}

// Apply puts the image and the record of the request into the wanted deployment. One write then carries both, so no
// retry can serve the request twice.
func (u Update) Apply(s *shoot.Shoot, wanted, live *firewallv2.FirewallDeployment) {
	recordServedUpdate(s, wanted)
	spec := &wanted.Spec.Template.Spec
	newest := spec.Image
	for id, image := range u.Images {
		if image.ForFirewalls && u.isReleased(s, id, spec.Image) && isSameOrLaterPatch(id, newest) && !isSameOrLaterPatch(newest, id) {
			newest = id
		}
	}
	// An ID without a patch level gives each new firewall the newest, and does not tell what the running ones have.
	if _, version := splitImage(spec.Image); version != nil && version.Patch() == 0 {
		isCurrent := func(machine metal.Machine) bool { return isSameOrLaterPatch(machine.Image, newest) }
		if spec.Image != live.Spec.Template.Spec.Image || len(u.Running) == 0 || slices.ContainsFunc(u.Running, isCurrent) {
			return
		}
	}
	spec.Image = newest
}

// isReleased holds back what the operator is still trying out. metal-api makes a preview of every image that is not
// classified, so a firewall that runs one may go on to the next.
func (u Update) isReleased(s *shoot.Shoot, id, current string) bool {
	isPreview := func(id string) bool {
		return u.Images[id].Classification == string(metalv1alpha1.ClassificationPreview)
	}
	runsPreview := isPreview(current) || slices.ContainsFunc(u.Running, func(machine metal.Machine) bool { return isPreview(machine.Image) })
	return !isPreview(id) || runsPreview || slices.Contains(s.Installation.FirewallImages, id)
}

func recordServedUpdate(s *shoot.Shoot, deployment *firewallv2.FirewallDeployment) {
	if AwaitsUpdate(s, deployment) {
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, annotationServedUpdate, s.FirewallUpdateTime.Format(time.RFC3339Nano))
	}
}
