// Package overridefile takes the variable IMAGEVECTOR_OVERWRITE out of the environment before Gardener's library sees it.
//
// That library reads the file while it is initialized, for images that we never deploy, and panics on an entry that it
// does not like. Go initializes the ready packages in the order of their paths, so this one comes before Kubernetes'
// packages, for which Gardener's must wait. That holds only while it imports nothing but os.
package overridefile

import "os"

const variable = "IMAGEVECTOR_OVERWRITE"

var path = os.Getenv(variable)

func init() {
	_ = os.Unsetenv(variable) // It cannot fail for this name.
}

// Path is what the variable held when the program started.
func Path() string {
	return path
}
