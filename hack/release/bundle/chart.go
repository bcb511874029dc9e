// Package bundle makes what operators install: the packaged charts, and the manifests that register the extension.
// The same input always gives the same bytes.
package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// The values that stand in the charts' sources.
const (
	DefaultVersion         = "v0.0.0-dev"
	DefaultImageRepository = "ghcr.io/gardenerextensionprovidermetal/gardener-extension-provider-metal"
)

// Chart is one of the charts, by its name in Chart.yaml.
type Chart string

// The charts.
const (
	Provider             Chart = "gardener-extension-provider-metal"
	AdmissionRuntime     Chart = "admission-metal-runtime"
	AdmissionApplication Chart = "admission-metal-application"
)

// Charts returns all charts.
func Charts() []Chart {
	return []Chart{Provider, AdmissionRuntime, AdmissionApplication}
}

// Dir returns the chart's folder in a checkout.
func (c Chart) Dir(root string) string {
	if part, ok := strings.CutPrefix(string(c), "admission-metal-"); ok {
		return filepath.Join(root, "charts", "gardener-extension-admission-metal", "charts", part)
	}
	return filepath.Join(root, "charts", string(c))
}

// Release says what is bundled, and where the operator will push it.
type Release struct {
	// Root is the checkout.
	Root            string
	Version         string
	ImageRepository string
	// ChartRepository is what `helm push` is given, without its scheme.
	ChartRepository string
}

// Development returns the release that the examples describe.
func Development(root string) Release {
	return Release{Root: root, Version: DefaultVersion, ImageRepository: DefaultImageRepository, ChartRepository: DefaultImageRepository + "/charts"}
}

// Check fails for a release that Helm or a registry would refuse.
func (r Release) Check() error {
	if _, err := semver.StrictNewVersion(r.ChartVersion()); err != nil {
		return fmt.Errorf("the version %q must be a semantic version, such as v1.2.3", r.Version)
	}
	for _, repository := range []string{r.ImageRepository, r.ChartRepository} {
		if repository == "" || strings.Contains(repository, "://") || strings.ContainsAny(path.Base(repository), ":@") {
			return fmt.Errorf("the repository %q must have the form registry.example.com/path, without a scheme or a tag", repository)
		}
	}
	return nil
}

// ChartVersion is the version as Helm takes it.
func (r Release) ChartVersion() string {
	return strings.TrimPrefix(r.Version, "v")
}

// ChartRef is where `helm push` puts a chart.
func (r Release) ChartRef(chart Chart) string {
	return fmt.Sprintf("%s/%s:%s", r.ChartRepository, chart, strings.TrimPrefix(r.Tag(), "v"))
}

// Tag is the version as a registry takes it.
func (r Release) Tag() string {
	return strings.ReplaceAll(r.Version, "+", "_")
}

// Archives returns each chart twice, by file name. `helm push` tags a chart with its version, and metal-roles asks for
// the image's tag, so the second has a version with "v". The pattern NAME-*.tgz matches only the first.
func (r Release) Archives() (map[string][]byte, error) {
	archives := map[string][]byte{}
	for _, chart := range Charts() {
		for separator, version := range map[string]string{"-": r.ChartVersion(), "_": "v" + r.ChartVersion()} {
			archive, err := r.packageAs(chart, version)
			if err != nil {
				return nil, err
			}
			archives[string(chart)+separator+version+".tgz"] = archive
		}
	}
	return archives, nil
}

// Package returns a chart's archive, with the release's version and image as its defaults.
func (r Release) Package(chart Chart) ([]byte, error) {
	return r.packageAs(chart, r.ChartVersion())
}

func (r Release) packageAs(chart Chart, version string) ([]byte, error) {
	var archive bytes.Buffer
	// What a compressor makes of the same input changes between releases of Go.
	zipper, err := gzip.NewWriterLevel(&archive, gzip.NoCompression)
	if err != nil {
		return nil, err
	}
	files, source := tar.NewWriter(zipper), os.DirFS(chart.Dir(r.Root))
	stamp := strings.NewReplacer(DefaultVersion, r.Version, DefaultVersion[1:], version, DefaultImageRepository, strconv.Quote(r.ImageRepository))

	err = fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		content, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		if name == "Chart.yaml" || name == "values.yaml" {
			content = []byte(stamp.Replace(string(content)))
		}
		if err := files.WriteHeader(&tar.Header{Name: path.Join(string(chart), name), Mode: 0o644, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err = files.Write(content)
		return err
	})
	if err := errors.Join(err, files.Close(), zipper.Close()); err != nil {
		return nil, fmt.Errorf("packaging chart %s: %w", chart, err)
	}
	return archive.Bytes(), nil
}
