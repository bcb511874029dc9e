package images

import (
	"cmp"
	"os"
	"slices"

	"github.com/gardener/gardener/pkg/utils/imagevector"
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

	// A valid entry holds the place of each that is left out, so that an error has the index of the file.
	checked := slices.Repeat(imagevector.ImageVector{{Name: "ignored", Ref: new("ignored")}}, len(file.Images))
	for i := range file.Images {
		entry := &file.Images[i]
		dropEmptyFields(entry)
		known := slices.IndexFunc(defaults, func(source *imagevector.ImageSource) bool { return source.Name == entry.Name })
		switch {
		case cmp.Or(entry.Ref, entry.Repository, entry.Tag) == nil:
			ignored = append(ignored, entry.Name)
			continue
		case known >= 0 && entry.Ref == nil:
			entry.Repository, entry.Tag = cmp.Or(entry.Repository, defaults[known].Repository), cmp.Or(entry.Tag, defaults[known].Tag)
		case known < 0 && entry.Name != "":
			ignored = append(ignored, entry.Name)
			continue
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
