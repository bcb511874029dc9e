package bundle

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"strings"
	"text/template"
)

// The manifests are templates, and not Go objects, for the sake of their comments.
var (
	//go:embed controller-registration.yaml.tmpl
	registrationTemplate string
	//go:embed extension.yaml.tmpl
	extensionTemplate string
	//go:embed resources.yaml.tmpl
	resources string
)

// Manifests returns controller-registration.yaml and extension.yaml, by these names.
func (r Release) Manifests() (map[string][]byte, error) {
	chart, err := r.Package(Provider)
	if err != nil {
		return nil, err
	}
	values := struct {
		Release
		Resources string
		RawChart  string
	}{r, strings.TrimRight(resources, "\n"), base64.StdEncoding.EncodeToString(chart)}

	manifests := map[string][]byte{}
	for name, text := range map[string]string{"controller-registration.yaml": registrationTemplate, "extension.yaml": extensionTemplate} {
		var manifest bytes.Buffer
		if err := template.Must(template.New(name).Parse(text)).Execute(&manifest, values); err != nil {
			return nil, err
		}
		manifests[name] = manifest.Bytes()
	}
	return manifests, nil
}
