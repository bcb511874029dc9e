package duros

import (
	"maps"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// Successor is the type of the Gardener extension that deploys duros-controller by itself, under the same names.
const Successor = "duros"

// ReleasedInSeed returns the seed objects in a form that lets the resource manager forget them. If they merely left the
// ManagedResource, it would delete them as often as the successor creates them.
func ReleasedInSeed(s *shoot.Shoot) ([]client.Object, error) {
	objects, err := SeedObjects(Values{Shoot: s})
	return released(objects), err
}

// ReleasedInShoot returns the shoot objects in a form that lets the resource manager forget them.
func ReleasedInShoot() []client.Object {
	return released(ShootObjects([]durosv1.StorageClass{{}}))
}

func released(objects []client.Object) []client.Object {
	for _, object := range objects {
		object.SetAnnotations(map[string]string{resourcesv1alpha1.Mode: resourcesv1alpha1.ModeIgnore})
	}
	return objects
}

// IsOurs distinguishes our Deployment from the successor's, which has another selector and so cannot replace ours.
func IsOurs(deployment *appsv1.Deployment) bool {
	return maps.Equal(deployment.Spec.Selector.MatchLabels, selector())
}
