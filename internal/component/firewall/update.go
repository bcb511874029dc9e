package firewall

import (
	"slices"
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metalimages "github.com/metal-stack/metal-lib/pkg/metal"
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

// Update serves a Shoot's request for the newest patch of its firewall's image. firewall-controller-manager's maintenance
// annotation cannot do that: it may be dropped unseen, and works only with automatic updates and a patch level.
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
	// A preview that the CloudProfile does not list is still being tried out. But metal-api calls every unclassified
	// image a preview, so a firewall that runs one may go on to the next.
	runsPreview := u.isPreview(spec.Image) || slices.ContainsFunc(u.Running, func(machine metal.Machine) bool { return u.isPreview(machine.Image) })
	for id, image := range u.Images {
		isReleased := !u.isPreview(id) || runsPreview || slices.Contains(s.Installation.FirewallImages, id)
		if image.ForFirewalls && isReleased && isSameOrLaterPatch(id, newest) && !isSameOrLaterPatch(newest, id) {
			newest = id
		}
	}
	// An ID without a patch level gives each new firewall the newest, and does not tell what the running ones have.
	if _, version, err := metalimages.GetOsAndSemverFromImage(spec.Image); err == nil && version.Patch() == 0 {
		isCurrent := func(machine metal.Machine) bool { return isSameOrLaterPatch(machine.Image, newest) }
		if spec.Image != live.Spec.Template.Spec.Image || len(u.Running) == 0 || slices.ContainsFunc(u.Running, isCurrent) {
			return
		}
	}
	spec.Image = newest
}

func (u Update) isPreview(id string) bool {
	return u.Images[id].Classification == string(metalv1alpha1.ClassificationPreview)
}

func recordServedUpdate(s *shoot.Shoot, deployment *firewallv2.FirewallDeployment) {
	if AwaitsUpdate(s, deployment) {
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, annotationServedUpdate, s.FirewallUpdateTime.Format(time.RFC3339Nano))
	}
}
