package programs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

const kubernetesModule = "k8s.io/kubernetes"

// recipe says how to build a program from one of the modules in hack/tools.
type recipe struct {
	// toolsDir is the folder in hack/tools whose go.mod pins module.
	toolsDir    string
	module      string
	mainPackage string
	estimate    string
}

func recipeFor(program Program) recipe {
	if program == Etcd {
		const server = "go.etcd.io/etcd/server/v3"
		return recipe{toolsDir: "etcd", module: server, mainPackage: server, estimate: "about a minute"}
	}
	return recipe{
		toolsDir:    "kubernetes",
		module:      kubernetesModule,
		mainPackage: kubernetesModule + "/cmd/" + string(program),
		estimate:    "up to 10 minutes on two cores",
	}
}

// fromPinnedModule provides a program by building it once for each state of its tools module.
func (p provider) fromPinnedModule(ctx context.Context, r recipe, program Program) (string, error) {
	moduleDir := filepath.Join(p.root, "hack", "tools", r.toolsDir)
	version, digest, err := readPin(filepath.Join(moduleDir, "go.mod"), r.module)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(p.cache, strings.Join([]string{r.toolsDir, version, digest, runtime.GOARCH}, "-"))
	path := filepath.Join(dir, string(program))
	if isExecutable(path) {
		return path, nil
	}

	return path, p.update(ctx, dir, func(scratch string) error {
		if isExecutable(path) {
			return nil
		}
		p.say("Building %s %s from source. This happens once and takes %s.", program, version, r.estimate)
		staged := filepath.Join(scratch, string(program))
		args := []string{"-o", staged}
		if r.module == kubernetesModule {
			args = append(args, "-ldflags", withoutDebugInfo+" "+kubernetesVersionStamp(version))
		}
		if err := p.run(ctx, "building "+string(program), goBuild(ctx, moduleDir, scratch, append(args, r.mainPackage)...)); err != nil {
			return err
		}
		return os.Rename(staged, path)
	})
}

// readPin returns the version of module that a go.mod requires, and a short digest of the whole
// file, which also changes with the versions of the module's dependencies.
func readPin(goModPath, module string) (version, digest string, err error) {
	content, err := os.ReadFile(goModPath)
	if err != nil {
		return "", "", err
	}
	goMod, err := modfile.ParseLax(goModPath, content, nil)
	if err != nil {
		return "", "", err
	}
	for _, requirement := range goMod.Require {
		if requirement.Mod.Path == module {
			return requirement.Mod.Version, fmt.Sprintf("%.4x", sha256.Sum256(content)), nil
		}
	}
	return "", "", fmt.Errorf("%s does not require %s", goModPath, module)
}

// kubernetesVersionStamp returns the linker flags without which a Kubernetes program reports
// v0.0.0, a version that Gardener's clients refuse.
func kubernetesVersionStamp(version string) string {
	major, minor, _ := strings.Cut(strings.TrimPrefix(semver.MajorMinor(version), "v"), ".")
	return fmt.Sprintf("-X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s",
		"k8s.io/component-base/version", version, major, minor)
}
