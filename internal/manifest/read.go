// Package manifest reads Kubernetes objects from users' YAML and JSON files.
//
// Values mean what they mean to kubectl. Errors name the file, the object and the field, and never
// quote a Secret's values.
package manifest

import (
	"fmt"
	"io"
	"io/fs"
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
	var files []string
	// With the separator, a link to a folder is followed too.
	root := path + string(filepath.Separator)
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || file == root:
			return err
		case entry.IsDir() && (!withSubfolders || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case isManifestName(entry.Name()) && !isFolder(file):
			files = append(files, file)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: the folder has no *.yaml, *.yml or *.json file", path)
	}
	return files, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isManifestName(name string) bool {
	return !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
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
