// Package config reads the extension's configuration file.
package config

import (
	"fmt"
	"os"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/validation"
)

// Load reads and checks the file's one ControllerConfiguration.
func Load(path string) (*configv1alpha1.ControllerConfiguration, error) {
	file, err := os.Open(path) // #nosec G304 -- The operator names the file.
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	documents, err := decoding.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("%s: expected one ControllerConfiguration, found %d objects", path, len(documents))
	}

	document, config := documents[0], &configv1alpha1.ControllerConfiguration{}
	var problems []string
	for _, problem := range append(document.Problems, decoding.Inspect(document.JSON, config)...) {
		problems = append(problems, problem.String())
	}
	if want := configv1alpha1.SchemeGroupVersion.WithKind("ControllerConfiguration"); config.GroupVersionKind() != want {
		problems = []string{fmt.Sprintf("apiVersion and kind must be %s and %s", want.GroupVersion(), want.Kind)}
	}
	if len(problems) == 0 {
		for _, err := range validation.ValidateControllerConfiguration(config) {
			problems = append(problems, err.Error())
		}
	}
	if len(problems) == 0 {
		return config, nil
	}
	if document.Invisible != "" {
		problems = append(problems, document.Invisible)
	}
	return nil, fmt.Errorf("%s:%d: %s", path, document.Line, strings.Join(problems, "; "))
}
