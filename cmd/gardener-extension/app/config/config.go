// Package config reads the extension's configuration file.
package config

import (
	"fmt"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/validation"
)

// Load reads and checks the file's one ControllerConfiguration.
func Load(path string) (*configv1alpha1.ControllerConfiguration, error) {
	documents, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("%s: expected one ControllerConfiguration, found %d objects", path, len(documents))
	}
	document := documents[0]
	if want := configv1alpha1.SchemeGroupVersion.WithKind("ControllerConfiguration"); document.GroupVersionKind != want {
		return nil, fmt.Errorf("%s: apiVersion and kind must be %s and %s", document, want.GroupVersion(), want.Kind)
	}

	config := &configv1alpha1.ControllerConfiguration{}
	if err := document.Decode(config); err != nil {
		return nil, err
	}
	if errs := validation.ValidateControllerConfiguration(config); len(errs) > 0 {
		return nil, fmt.Errorf("%s: %w", document, errs.ToAggregate())
	}
	return config, nil
}
