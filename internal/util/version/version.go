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

// Gardener returns the version of Gardener's library in this build. It decides the defaults and the pool hashes, so
// a prediction holds for a garden of that version.
func Gardener() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/gardener/gardener" {
				return module.Version
			}
		}
	}
	return "unknown"
}
