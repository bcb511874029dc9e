// Package charts renders the extension's charts as gardenlet and gardener-operator do, with Gardener's own renderer.
package charts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/gardener/gardener/pkg/chartrenderer"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/yamlfile"
)

// Installation is a chart about to be rendered.
type Installation struct {
	Archive            []byte
	Release, Namespace string
	// KubernetesVersion is that of the target cluster, such as v1.34.3.
	KubernetesVersion string
	// Values are YAML documents. Each is merged over those before it.
	Values []string
}

// MergeValues merges each YAML document over those before it, and returns JSON.
func MergeValues(documents ...string) ([]byte, error) {
	merged := []byte("{}")
	for _, text := range documents {
		values, err := yaml.YAMLToJSON([]byte(cmp.Or(text, "{}")))
		if err == nil {
			// Unlike applying them, merging the patches keeps the nulls for Helm to see.
			merged, err = jsonpatch.MergeMergePatches(merged, values)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the chart's values: %w", err)
		}
	}
	return merged, nil
}

// Render fails on values that the chart's schema refuses.
func (i Installation) Render() (*chartrenderer.RenderedChart, error) {
	values, err := MergeValues(i.Values...)
	if err != nil {
		return nil, err
	}
	renderer := chartrenderer.NewWithServerVersion(&version.Info{GitVersion: i.KubernetesVersion})
	return renderer.RenderArchive(i.Archive, i.Release, i.Namespace, json.RawMessage(values))
}

// Objects renders the chart, and fails on a field that an object's kind does not have.
func (i Installation) Objects() ([]client.Object, error) {
	rendered, err := i.Render()
	if err != nil {
		return nil, err
	}
	var objects []client.Object
	for _, file := range rendered.Manifests {
		documents, err := yamlfile.Parse(file.Name, strings.NewReader(file.Content))
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			object, err := kubernetes.SeedScheme.New(document.GroupVersionKind)
			if err == nil {
				err = yamlfile.Decode(document, object)
			}
			if err != nil {
				return nil, err
			}
			objects = append(objects, object.(client.Object))
		}
	}
	return objects, nil
}
