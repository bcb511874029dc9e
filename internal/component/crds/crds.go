// Package crds holds other projects' CustomResourceDefinitions, generated from their Go modules.
package crds

import (
	"embed"
	"io/fs"

	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

//go:generate go tool controller-gen crd:maxDescLen=0,generateEmbeddedObjectMeta=true paths=github.com/metal-stack/firewall-controller-manager/api/v2 paths=github.com/metal-stack/firewall-controller/v2/api/v1 output:dir=generated

//go:embed generated
var generated embed.FS

// Seed returns the manifests of the CRDs that the extension installs in the seed.
func Seed() []string {
	return manifests("firewall.metal-stack.io_*")
}

// ShootFirewall returns the CRDs through which a shoot's owner sees and configures the firewall.
func ShootFirewall() []*apiextensionsv1.CustomResourceDefinition {
	return decode(manifests("firewall.metal-stack.io_firewallmonitors", "metal-stack.io_clusterwidenetworkpolicies"))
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

func decode(manifests []string) []*apiextensionsv1.CustomResourceDefinition {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, manifest := range manifests {
		crd, err := kubernetesutils.DecodeCRD(manifest)
		utilruntime.Must(err)
		crds = append(crds, crd)
	}
	return crds
}
