// Package crds holds other projects' CustomResourceDefinitions, generated from their Go modules.
package crds

import (
	"embed"
	"io/fs"
	"slices"
	"sync"

	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
)

//go:generate go tool controller-gen crd:maxDescLen=0,generateEmbeddedObjectMeta=true paths=github.com/metal-stack/firewall-controller-manager/api/v2 paths=github.com/metal-stack/firewall-controller/v2/api/v1 output:dir=generated
//go:generate go tool controller-gen crd:maxDescLen=0 paths=go.universe.tf/metallb/api/v1beta1 paths=go.universe.tf/metallb/api/v1beta2 output:dir=generated
//go:generate go tool controller-gen crd:maxDescLen=0 paths=github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1 output:dir=generated
//go:generate go tool controller-gen crd:maxDescLen=0 paths=../../apis/duros/v1 output:dir=generated

//go:embed generated
var generated embed.FS

// Seed returns the manifests of the CRDs that the extension installs in the seed.
func Seed() []string {
	return manifests("firewall.metal-stack.io_*", "storage.metal-stack.io_duros")
}

// The shoots' CRDs are decoded once. All callers share them, so a caller must copy a CRD before it changes it.
var (
	// ShootFirewall returns the CRDs through which a shoot's owner sees and configures the firewall.
	ShootFirewall = shared(nil, "firewall.metal-stack.io_firewallmonitors", "metal-stack.io_clusterwidenetworkpolicies")
	// MetalLB returns MetalLB's CRDs.
	MetalLB = shared(nil, "metallb.io_*")
	// Snapshots returns the CRDs for volume snapshots.
	Snapshots = shared(completeSnapshotCRD, "snapshot.storage.k8s.io_*")
)

// shared returns a function that decodes the files at its first call. complete may be nil.
func shared(complete func(*apiextensionsv1.CustomResourceDefinition), patterns ...string) func() []*apiextensionsv1.CustomResourceDefinition {
	once := sync.OnceValue(func() (crds []*apiextensionsv1.CustomResourceDefinition) {
		for _, manifest := range manifests(patterns...) {
			crd, err := kubernetesutils.DecodeCRD(manifest)
			utilruntime.Must(err)
			crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
			if complete != nil {
				complete(crd)
			}
			utilruntime.Must(managed.Share(crd))
			crds = append(crds, crd)
		}
		return crds
	})
	return func() []*apiextensionsv1.CustomResourceDefinition { return slices.Clone(once()) }
}

func completeSnapshotCRD(crd *apiextensionsv1.CustomResourceDefinition) {
	// The API server accepts a group under k8s.io only with a pointer to its review.
	metav1.SetMetaDataAnnotation(&crd.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation, "https://github.com/kubernetes-csi/external-snapshotter/pull/814")
	keepV1beta1(crd)
}

// manifests reads embedded files, which cannot fail in a binary that passed its tests.
func manifests(patterns ...string) []string {
	var contents []string
	for _, pattern := range patterns {
		paths, err := fs.Glob(generated, "generated/"+pattern+".yaml")
		utilruntime.Must(err)
		for _, path := range paths {
			content, err := generated.ReadFile(path)
			utilruntime.Must(err)
			contents = append(contents, string(content))
		}
	}
	return contents
}
