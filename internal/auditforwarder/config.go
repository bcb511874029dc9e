package auditforwarder

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Config is the file that the provider writes for the forwarder of the same version.
type Config struct {
	// Host is what Splunk shows as the events' origin.
	Host    string         `json:"host,omitempty"`
	Outputs []OutputConfig `json:"outputs"`
}

// OutputConfig is one output. Its files lie beside the Config.
type OutputConfig struct {
	Name      string                        `json:"name"`
	Type      metalv1alpha1.AuditOutputType `json:"type"`
	URL       string                        `json:"url,omitempty"`
	Index     string                        `json:"index,omitempty"`
	TokenFile string                        `json:"tokenFile,omitempty"`
	CAFile    string                        `json:"caFile,omitempty"`
	// Off is for an output without usable credentials. Refusing its batches would hold up the other outputs.
	Off bool `json:"off,omitempty"`
}

func loadOutputs(path string, stdout io.Writer) (map[string]output, error) {
	content, err := os.ReadFile(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return nil, err
	}
	var config Config
	if err := yaml.UnmarshalStrict(content, &config); err != nil {
		return nil, err
	}
	if len(config.Outputs) == 0 {
		return nil, errors.New("outputs: needs at least one, or every event would be lost")
	}
	outputs := map[string]output{}
	for i, entry := range config.Outputs {
		if _, taken := outputs[entry.Name]; taken || entry.Name == "" {
			return nil, fmt.Errorf("outputs[%d].name: must be given and unique", i)
		}
		if outputs[entry.Name], err = newOutput(entry, config.Host, filepath.Dir(path), stdout); err != nil {
			return nil, fmt.Errorf("outputs[%d].%w", i, err)
		}
	}
	return outputs, nil
}

// newOutput begins each error with the field's name.
func newOutput(config OutputConfig, host, dir string, stdout io.Writer) (output, error) {
	if config.Off {
		return off{}, nil
	}
	switch config.Type {
	case metalv1alpha1.AuditOutputStdout:
		return newStream(stdout), nil
	case metalv1alpha1.AuditOutputHTTPS:
		return newJSONLines(config, dir)
	case metalv1alpha1.AuditOutputSplunk:
		return newSplunk(config, host, dir)
	default:
		return nil, fmt.Errorf("type: %q is unknown", config.Type)
	}
}
