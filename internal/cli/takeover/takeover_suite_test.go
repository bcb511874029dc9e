package takeover_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/version"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/takeover"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent/manifests"
)

const token = manifests.Token

var kinds = scheme.New()

func TestTakeover(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "takeover-check")
}

// edit changes a shoot before it is put into a seed.
type edit func(*manifests.SeedShoot)

func with(kind string, edits ...string) edit {
	return func(s *manifests.SeedShoot) { s.Edit(kind, edits...) }
}

func without(kinds ...string) edit {
	return func(s *manifests.SeedShoot) {
		maps.DeleteFunc(s.Manifests, func(kind string, _ fixture.Manifest) bool { return slices.Contains(kinds, kind) })
	}
}

func all(edits ...edit) edit {
	return func(s *manifests.SeedShoot) {
		for _, edit := range edits {
			edit(s)
		}
	}
}

func newShoot(edits ...edit) *manifests.SeedShoot {
	s := manifests.NewSeedShoot()
	all(edits...)(s)
	return s
}

type kubernetesVersion string

func (v kubernetesVersion) ServerVersion() (*version.Info, error) {
	return &version.Info{GitVersion: string(v)}, nil
}

// seedWith returns a seed in memory.
func seedWith(shoots ...*manifests.SeedShoot) *takeover.Seed {
	name := func(object client.Object) []string { return []string{object.GetName()} }
	builder := fake.NewClientBuilder().WithScheme(kinds).
		// The default tracker keeps managed fields, which is slow.
		WithObjectTracker(clienttesting.NewObjectTracker(kinds, serializer.NewCodecFactory(kinds).UniversalDecoder())).
		WithIndex(&resourcesv1alpha1.ManagedResource{}, "metadata.name", name).
		WithIndex(&firewallv2.FirewallDeployment{}, "metadata.name", name)
	for _, s := range shoots {
		for _, object := range s.Objects() {
			builder.WithObjects(object)
		}
	}
	return &takeover.Seed{Reader: builder.Build(), ServerVersionInterface: kubernetesVersion("v1.35.0")}
}

func check(ctx context.Context, seed *takeover.Seed) takeover.Result {
	GinkgoHelper()
	result, err := takeover.Check(ctx, seed, nil)
	Expect(err).NotTo(HaveOccurred())
	return result
}
