package images

import (
	"cmp"
	"os"
	"slices"

	"github.com/gardener/gardener/pkg/utils/imagevector"
	yamlv2 "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

// readOverrides completes each entry from the built-in one of its name. It also returns the names of the entries that
// it has left out. Gardener's own reader refuses the empty fields that a template leaves for an unset variable.
func readOverrides(path string, defaults imagevector.ImageVector) (overrides imagevector.ImageVector, ignored []string, err error) {
	content, err := os.ReadFile(path) // #nosec G304 -- The operator names the file.
	if err != nil {
		return nil, nil, err
	}
	var file struct {
		Images []imagevector.ImageSource `json:"images"`
	}
	if err := yaml.Unmarshal(content, &file); err != nil {
		return nil, nil, err
	}
	// sigs.k8s.io/yaml accepts keys in any case, as Gardener does. But it turns an unquoted 1.10 into "1.1", so the
	// fields that can look like numbers are read again as text.
	var written struct{ Images []*imagevector.ImageSource }
	if err := yamlv2.Unmarshal(content, &written); err != nil {
		return nil, nil, err
	}
	for i, text := range written.Images[:min(len(written.Images), len(file.Images))] {
		if entry := &file.Images[i]; text != nil {
			entry.Tag, entry.Version = cmp.Or(text.Tag, entry.Tag), cmp.Or(text.Version, entry.Version)
			entry.RuntimeVersion, entry.TargetVersion = cmp.Or(text.RuntimeVersion, entry.RuntimeVersion), cmp.Or(text.TargetVersion, entry.TargetVersion)
		}
	}

	// A valid placeholder stands for each ignored entry, so that an error has the entry's index in the file.
	checked := slices.Repeat(imagevector.ImageVector{{Name: "ignored", Ref: new("ignored")}}, len(file.Images))
	for i := range file.Images {
		entry := &file.Images[i]
		dropEmptyFields(entry)
		known := slices.IndexFunc(defaults, func(source *imagevector.ImageSource) bool { return source.Name == entry.Name })
		if cmp.Or(entry.Ref, entry.Repository, entry.Tag) == nil || (known < 0 && entry.Name != "") {
			ignored = append(ignored, entry.Name)
			continue
		}
		if known >= 0 && entry.Ref == nil {
			entry.Repository, entry.Tag = cmp.Or(entry.Repository, defaults[known].Repository), cmp.Or(entry.Tag, defaults[known].Tag)
		}
		checked[i], overrides = entry, append(overrides, entry)
	}
	return overrides, slices.DeleteFunc(ignored, func(name string) bool { return name == "" }),
		imagevector.ValidateImageVector(checked, field.NewPath("images")).ToAggregate()
}

func dropEmptyFields(entry *imagevector.ImageSource) {
	for _, text := range []**string{&entry.Ref, &entry.Repository, &entry.Tag, &entry.Version, &entry.RuntimeVersion, &entry.TargetVersion} {
		if ptr.Deref(*text, "") == "" {
			*text = nil
		}
	}
	if len(entry.Architectures) == 0 {
		entry.Architectures = nil
	}
}
