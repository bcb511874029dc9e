package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

// condaRetryAfter keeps a failed install from slowing down every start of the sandbox.
const condaRetryAfter = 24 * time.Hour

// condaPackage is a package of conda-forge.
type condaPackage struct {
	name, version string
	// programs are those that an install must hold. They must not depend on where it lies.
	programs []Program
}

func kubernetesServer() condaPackage {
	return condaPackage{name: "kubernetes-server", version: "1.34.3", programs: []Program{KubeAPIServer, KubeControllerManager}}
}

// fromConda provides a program from conda-forge. A failed install is not an error, as
// the next source can still provide the program.
func (p provider) fromConda(ctx context.Context, pkg condaPackage, program Program) (path string, found bool, err error) {
	if !onPath("micromamba") {
		return "", false, nil
	}
	dir := filepath.Join(p.cache, fmt.Sprintf("conda-%s-%s-%s", pkg.name, pkg.version, runtime.GOARCH))
	prefix, failureLog := filepath.Join(dir, "prefix"), filepath.Join(dir, "failure.log")
	path = filepath.Join(prefix, "bin", string(program))
	settled := func() bool { return isExecutable(path) || isRecent(failureLog, condaRetryAfter) }
	if settled() {
		return path, isExecutable(path), nil
	}

	err = p.update(ctx, dir, func(scratch string) error {
		if settled() {
			return nil
		}
		err := p.installFromConda(ctx, pkg, scratch, prefix)
		if err == nil || ctx.Err() != nil {
			return err
		}
		p.say("conda-forge did not provide %s %s, so %s is built from source instead.", pkg.name, pkg.version, program)
		p.say("  The cause is in %s. Remove that file to try again before tomorrow.", failureLog)
		return os.WriteFile(failureLog, []byte(err.Error()+"\n"), 0o600)
	})
	return path, err == nil && isExecutable(path), err
}

func (p provider) installFromConda(ctx context.Context, pkg condaPackage, scratch, prefix string) error {
	p.say("Installing %s %s from conda-forge. This happens once and downloads up to 100 MB.", pkg.name, pkg.version)
	staged := filepath.Join(scratch, "prefix")
	create := command(ctx, "micromamba", "create", "--yes", "--prefix", staged,
		"--override-channels", "--channel", "conda-forge", pkg.name+"=="+pkg.version)
	if err := p.run(ctx, "installing "+pkg.name, create); err != nil {
		return err
	}
	for _, program := range pkg.programs {
		if !isExecutable(filepath.Join(staged, "bin", string(program))) {
			return fmt.Errorf("%s has no %s", pkg.name, program)
		}
	}
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	return os.Rename(staged, prefix)
}

func onPath(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

func isRecent(path string, maxAge time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) < maxAge
}
