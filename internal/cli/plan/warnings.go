package plan

import (
	"fmt"
	"path"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
)

// shootsNamed is how many of the Shoots with the same warning are named.
const shootsNamed = 3

// WarningLines returns a line for each warning. One that all Shoots share, or more than a few, gets a single line.
func WarningLines(warnings []validate.Finding, shoots int) (lines []string) {
	type key struct{ field, message string }
	names := map[key][]string{}
	for _, warning := range warnings {
		if k := (key{warning.Field, warning.Message}); warning.Kind == "Shoot" {
			names[k] = append(names[k], path.Join(warning.Namespace, warning.Name))
		}
	}
	printed := map[key]bool{}
	for _, warning := range warnings {
		k := key{warning.Field, warning.Message}
		count, text := len(names[k]), strings.TrimPrefix(k.field+": "+k.message, ": ")
		switch {
		case warning.Kind != "Shoot" || count < 2 || (count <= shootsNamed && count != shoots):
			lines = append(lines, warning.Text("warning"))
		case !printed[k]:
			printed[k] = true
			lines = append(lines, output.Printable(fmt.Sprintf("warning: %d Shoots, such as %s: %s", count, strings.Join(names[k][:min(count, shootsNamed)], ", "), text)))
		}
	}
	return lines
}
