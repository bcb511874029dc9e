package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Files returns the file at path, or the manifests in the folder at path and in its subfolders. It skips hidden names.
func Files(path string) ([]string, error) {
	if !isFolder(path) {
		return []string{path}, nil
	}
	files, err := filesIn(path, map[string]bool{})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: the folder has no *.yaml, *.yml or *.json file", path)
	}
	return files, err
}

// filesIn follows links to folders, which filepath.WalkDir would skip in silence. seen holds real paths, and ends a loop of links.
func filesIn(folder string, seen map[string]bool) ([]string, error) {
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
		case isFolder(path):
			below, belowErr := filesIn(path, seen)
			files, err = append(files, below...), errors.Join(err, belowErr)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			files = append(files, path)
		}
	}
	return files, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
