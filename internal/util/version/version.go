// Package version tells which build of the extension is running.
package version

import "runtime/debug"

// version is set by the linker.
var version string

// Get returns the version stamped by `make build`, else the module version that `go install` records.
func Get() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.0.0-dev"
}
