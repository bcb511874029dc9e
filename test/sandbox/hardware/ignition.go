package hardware

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
)

// ignitionFile returns a file that Ignition user data carries inline.
func ignitionFile(userData, path string) ([]byte, error) {
	var config struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source string }
			}
		}
	}
	if err := json.Unmarshal([]byte(userData), &config); err != nil {
		return nil, fmt.Errorf("the user data is no Ignition configuration: %w", err)
	}
	for _, file := range config.Storage.Files {
		if escaped, inline := strings.CutPrefix(file.Contents.Source, "data:,"); inline && file.Path == path {
			content, err := url.PathUnescape(escaped)
			return []byte(content), err
		}
	}
	return nil, fmt.Errorf("the user data has no file %s", path)
}
