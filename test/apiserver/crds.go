package apiserver

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

// CRDs is a set of definitions to install.
type CRDs []*apiextensionsv1.CustomResourceDefinition

// GardenerCRDs reads those of Gardener's seed CRDs that match a pattern of the form GROUP_PLURAL.
func GardenerCRDs(ctx context.Context, patterns ...string) (CRDs, error) {
	var files []string
	for _, pattern := range patterns {
		files = append(files, "example/seed-crds/10-crd-"+pattern+".yaml")
	}
	return ModuleCRDs(ctx, "github.com/gardener/gardener", files...)
}

// ModuleCRDs reads files of a Go module that this one requires. Each pattern must match.
func ModuleCRDs(ctx context.Context, module string, patterns ...string) (CRDs, error) {
	dir, err := programs.ModuleDir(ctx, module)
	if err != nil {
		return nil, err
	}
	options := &envtest.CRDInstallOptions{}
	for _, pattern := range patterns {
		files, err := filepath.Glob(filepath.Join(dir, pattern))
		if err != nil || len(files) == 0 {
			return nil, errors.Join(fmt.Errorf("%s has no %s", module, pattern), err)
		}
		options.Paths = append(options.Paths, files...)
	}
	err = envtest.ReadCRDFiles(options)
	return options.CRDs, err
}

// MetalCRDs are those that the provider installs in a seed.
func MetalCRDs() (CRDs, error) {
	var all CRDs
	for _, manifest := range crds.Seed() {
		crd, err := kubernetesutils.DecodeCRD(manifest)
		if err != nil {
			return nil, err
		}
		all = append(all, crd)
	}
	return all, nil
}
