// Package programs finds or builds the programs that the sandbox and the tests run.
//
// etcd and the Kubernetes programs come from the first source that has each: the folder in
// KUBEBUILDER_ASSETS, conda-forge if micromamba is on the PATH, or a build from the modules in
// hack/tools. They are kept in the user's cache folder. The other programs follow the checkout's
// sources and go.mod, and are kept in its bin/programs folder.
//
// Any number of processes may use this package at once.
package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Program is a program that the sandbox or a test runs. Its value is the name of the executable.
type Program string

// The programs that Ensure provides.
const (
	Etcd                      Program = "etcd"
	KubeAPIServer             Program = "kube-apiserver"
	KubeControllerManager     Program = "kube-controller-manager"
	Kubectl                   Program = "kubectl"
	GardenerAPIServer         Program = "gardener-apiserver"
	GardenerControllerManager Program = "gardener-controller-manager"
	GardenerScheduler         Program = "gardener-scheduler"
	ResourceManager           Program = "gardener-resource-manager"
	MachineControllerManager  Program = "machine-controller-manager"
	FirewallControllerManager Program = "firewall-controller-manager"
	Extension                 Program = "gardener-extension"
	CloudController           Program = "metal-ccm"
	// PortableFirewallManager runs firewall-controller-manager's controllers and webhooks on a port of our choice.
	PortableFirewallManager Program = "portable-firewall-controller-manager"
)

// mainPackages holds the programs that follow the checkout's sources and go.mod.
var mainPackages = map[Program]string{
	GardenerAPIServer:         "github.com/gardener/gardener/cmd/gardener-apiserver",
	GardenerControllerManager: "github.com/gardener/gardener/cmd/gardener-controller-manager",
	GardenerScheduler:         "github.com/gardener/gardener/cmd/gardener-scheduler",
	ResourceManager:           "github.com/gardener/gardener/cmd/gardener-resource-manager",
	MachineControllerManager:  "github.com/gardener/machine-controller-manager/cmd/machine-controller-manager",
	FirewallControllerManager: "github.com/metal-stack/firewall-controller-manager",
	Extension:                 "./cmd/gardener-extension",
	CloudController:           "./test/sandbox/cmd/metal-ccm",
	PortableFirewallManager:   "./test/sandbox/cmd/portable-firewall-controller-manager",
}

// Paths holds the absolute path of each program's executable.
type Paths map[Program]string

// Sandbox lists the programs that a whole sandbox runs.
func Sandbox() []Program {
	return []Program{
		Etcd, KubeAPIServer, KubeControllerManager, GardenerAPIServer, GardenerControllerManager, GardenerScheduler, ResourceManager,
		MachineControllerManager, FirewallControllerManager, PortableFirewallManager, Extension, CloudController,
	}
}

// Ensure returns the paths of the wanted programs, after installing or building those that are
// missing or out of date. It reports slow work on progress.
func Ensure(ctx context.Context, progress io.Writer, wanted ...Program) (Paths, error) {
	if len(wanted) == 0 {
		return nil, errors.New("programs.Ensure needs the name of at least one program")
	}
	p, err := newProvider(progress)
	if err != nil {
		return nil, err
	}
	return p.ensure(ctx, wanted)
}

// provider knows where programs come from and where they are kept.
type provider struct {
	root     string
	cache    string
	progress io.Writer
}

func newProvider(progress io.Writer) (provider, error) {
	root, err := RepositoryRoot()
	if err != nil {
		return provider{}, err
	}
	userCache, err := os.UserCacheDir()
	if err != nil {
		return provider{}, fmt.Errorf("finding a folder for the sandbox's programs: %w", err)
	}
	return provider{root: root, cache: filepath.Join(userCache, filepath.Base(modulePath)), progress: progress}, nil
}

func (p provider) ensure(ctx context.Context, wanted []Program) (Paths, error) {
	paths := Paths{}
	var packages []string
	for _, program := range wanted {
		if pkg, found := mainPackages[program]; found {
			packages = append(packages, pkg)
			paths[program] = p.checkoutExecutable(pkg)
			continue
		}
		path, err := p.fromFirstSource(ctx, program)
		if err != nil {
			return nil, err
		}
		paths[program] = path
	}
	if len(packages) > 0 {
		if err := p.buildInCheckout(ctx, packages...); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func (p provider) fromFirstSource(ctx context.Context, program Program) (string, error) {
	if path, found := fromAssets(program); found {
		return filepath.Abs(path)
	}
	// conda-forge's etcd is too old for the watch progress requests of kube-apiserver.
	if program != Etcd {
		if path, found, err := p.fromConda(ctx, program); found || err != nil {
			return path, err
		}
	}
	return p.fromPinnedModule(ctx, recipeFor(program), program)
}

func fromAssets(program Program) (path string, found bool) {
	assets := os.Getenv("KUBEBUILDER_ASSETS")
	path = filepath.Join(assets, string(program))
	return path, assets != "" && isExecutable(path)
}

func (p provider) say(format string, args ...any) {
	_, _ = fmt.Fprintf(p.progress, format+"\n", args...)
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
