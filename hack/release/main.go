// Command release writes the manifests that register the extension and, for a release, the charts and the checksums.
package main

//go:generate go run . -root ../.. -out ../../example -manifests-only

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
)

const checksumsFile = "SHA256SUMS"

func main() {
	release := bundle.Development(".")
	flag.StringVar(&release.Root, "root", release.Root, "the checkout")
	flag.StringVar(&release.Version, "version", release.Version, "the version of the image and the charts")
	flag.StringVar(&release.ImageRepository, "image-repository", release.ImageRepository, "where the image will be")
	flag.StringVar(&release.ChartRepository, "chart-repository", release.ChartRepository, "where the charts will be")
	out := flag.String("out", "dist", "the folder to write to; the checksums cover all files in it")
	manifestsOnly := flag.Bool("manifests-only", false, "write neither charts nor checksums")
	flag.Parse()

	if err := write(release, *out, *manifestsOnly); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func write(release bundle.Release, out string, manifestsOnly bool) error {
	if err := release.Check(); err != nil {
		return err
	}
	files, err := release.Manifests()
	if err != nil {
		return err
	}
	if manifestsOnly {
		return writeFiles(out, files)
	}
	archives, err := release.Archives()
	if err != nil {
		return err
	}
	maps.Copy(files, archives)
	if err := writeFiles(out, files); err != nil {
		return err
	}
	return writeChecksums(out)
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil { // #nosec G306 -- They are for publishing.
			return err
		}
	}
	return nil
}

// writeChecksums writes what `sha256sum --check` reads.
func writeChecksums(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		if entry.Name() == checksumsFile {
			continue
		}
		content, err := os.ReadFile(filepath.Join(dir, entry.Name())) // #nosec G304 -- The caller names the folder.
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), entry.Name())
	}
	return writeFiles(dir, map[string][]byte{checksumsFile: sums})
}
