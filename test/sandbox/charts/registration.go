package charts

import (
	"errors"
	"fmt"
	"path/filepath"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/yamlfile"
)

// Registration is the content of a controller-registration.yaml.
type Registration struct {
	Deployment   gardencorev1.ControllerDeployment
	Registration gardencorev1beta1.ControllerRegistration
}

// ReadRegistration reads the file at path, or the example if that is empty.
func ReadRegistration(path string) (*Registration, error) {
	if path == "" {
		root, err := programs.RepositoryRoot()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(root, "example", "controller-registration.yaml")
	}
	documents, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	if len(documents) != 2 {
		return nil, fmt.Errorf("%s must hold a ControllerDeployment and then a ControllerRegistration", path)
	}
	r := &Registration{}
	return r, errors.Join(yamlfile.Decode(documents[0], &r.Deployment), yamlfile.Decode(documents[1], &r.Registration))
}
