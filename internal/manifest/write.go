package manifest

import (
	"encoding/json"
	"io"
)

// WriteJSON prints a command's result, for people and programs alike.
func WriteJSON[Result any](out io.Writer, result Result) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}
