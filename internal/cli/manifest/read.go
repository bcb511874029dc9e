// Package manifest reads Kubernetes objects from users' YAML and JSON files.
//
// Values mean what they mean to kubectl. Errors name the file, the object and the field, and never
// quote a Secret's values.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Read returns the objects in the given files and folders, in order. A folder stands for its own
// *.yaml, *.yml and *.json files, sorted by name, without hidden files and subfolders.
func Read(paths ...string) ([]Document, error) {
	var documents []Document
	for _, path := range paths {
		files, err := filesAt(path, false)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found, err := ReadFile(file)
			if err != nil {
				return nil, err
			}
			documents = append(documents, found...)
		}
	}
	return documents, nil
}

// Files returns the file at path, or the manifests in the folder at path and in all folders below it that are not hidden.
func Files(path string) ([]string, error) {
	return filesAt(path, true)
}

func filesAt(path string, withSubfolders bool) ([]string, error) {
	if !isFolder(path) {
		return []string{path}, nil
	}
	files, err := filesIn(path, withSubfolders, map[string]bool{})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: the folder has no *.yaml, *.yml or *.json file", path)
	}
	return files, err
}

// filesIn follows links, and so keeps the real paths of the folders that it has seen.
func filesIn(folder string, withSubfolders bool, seen map[string]bool) ([]string, error) {
	absolute, err := filepath.Abs(folder)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil || seen[absolute] {
		return nil, err
	}
	seen[absolute] = true

	entries, err := os.ReadDir(folder)
	var files []string
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case !isFolder(path) && isManifestName(entry.Name()):
			files = append(files, path)
		case isFolder(path) && withSubfolders:
			below, belowErr := filesIn(path, true, seen)
			files, err = append(files, below...), errors.Join(err, belowErr)
		}
	}
	return files, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// ReadFile returns the objects in one file.
func ReadFile(path string) ([]Document, error) {
	return readFile(path, Parse)
}

// ScanFile is Scan for a file.
func ScanFile(path string) ([]Document, error) {
	return readFile(path, Scan)
}

func readFile(path string, read func(string, io.Reader) ([]Document, error)) ([]Document, error) {
	file, err := os.Open(path) // #nosec G304 -- Reading the files that the user names is the purpose.
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return read(path, file)
}
