// Package manifest reads Kubernetes objects from users' YAML and JSON files.
//
// Values mean what they mean to kubectl. Errors name the file, the object and the field, and never
// quote a Secret's values.
package manifest

import (
	"fmt"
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
		files, err := filesAt(path)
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

func filesAt(path string) ([]string, error) {
	if !isFolder(path) {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if file := filepath.Join(path, entry.Name()); isManifestName(entry.Name()) && !isFolder(file) {
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: the folder has no *.yaml, *.yml or *.json file", path)
	}
	return files, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isManifestName(name string) bool {
	return !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

// ReadFile returns the objects in one file.
func ReadFile(path string) ([]Document, error) {
	file, err := os.Open(path) // #nosec G304 -- Reading the files that the user names is the purpose.
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return Parse(path, file)
}
