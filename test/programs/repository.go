package programs

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

const modulePath = "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal"

// RepositoryRoot returns the absolute path of the checkout that holds the working directory.
func RepositoryRoot() (string, error) {
	workingDir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := workingDir; ; dir = filepath.Dir(dir) {
		goMod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
		if err == nil && modfile.ModulePath(goMod) == modulePath {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("the sandbox must run inside a checkout of %s, and %s is not in one", modulePath, workingDir)
		}
	}
}

// ModuleDir returns the read-only folder of a module at the version that go.mod selects, and
// downloads the module if necessary.
func ModuleDir(ctx context.Context, modulePath string) (string, error) {
	root, err := RepositoryRoot()
	if err != nil {
		return "", err
	}
	module, err := describeModule(ctx, root, "list", "-m", "-json", modulePath)
	if err == nil && module.Dir == "" {
		// Outside the checkout, the download cannot change its go.sum.
		module, err = describeModule(ctx, os.TempDir(), "mod", "download", "-json", modulePath+"@"+module.Version)
	}
	if err != nil {
		return "", fmt.Errorf("finding module %s: %w", modulePath, err)
	}
	return module.Dir, nil
}

type moduleDescription struct {
	Version string
	Dir     string
}

func describeModule(ctx context.Context, dir string, goArgs ...string) (moduleDescription, error) {
	var module moduleDescription
	out, err := output(goCommand(ctx, dir, goArgs...))
	if err != nil {
		return module, err
	}
	err = json.Unmarshal(out, &module)
	return module, err
}
