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

const (
	condaKubernetes = "1.34.3"
	condaPrometheus = "2.34.0"
	// condaRetryAfter keeps a failed install from slowing down every start of the sandbox.
	condaRetryAfter = 24 * time.Hour
)

// condaPackageOf names the package that holds a program, and all programs that we take from it.
func condaPackageOf(program Program) (name, version string, programs []Program) {
	if program == prometheus {
		return "prometheus", condaPrometheus, []Program{prometheus}
	}
	if program == Kubectl {
		return "kubernetes-client", condaKubernetes, []Program{Kubectl}
	}
	return "kubernetes-server", condaKubernetes, []Program{KubeAPIServer, KubeControllerManager}
}

// fromConda provides a program from conda-forge. A failed install is not an error, as
// the next source can still provide the program.
func (p provider) fromConda(ctx context.Context, program Program) (path string, found bool, err error) {
	if !onPath("micromamba") {
		return "", false, nil
	}
	condaPackage, condaVersion, _ := condaPackageOf(program)
	dir := filepath.Join(p.cache, fmt.Sprintf("conda-%s-%s-%s", condaPackage, condaVersion, runtime.GOARCH))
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
		err := p.installFromConda(ctx, program, scratch, prefix)
		if err == nil || ctx.Err() != nil {
			return err
		}
		p.say("conda-forge did not provide %s %s, so it is built from source instead.", condaPackage, condaVersion)
		p.say("  The cause is in %s. Remove that file to try again before tomorrow.", failureLog)
		return os.WriteFile(failureLog, []byte(err.Error()+"\n"), 0o600)
	})
	return path, err == nil && isExecutable(path), err
}

func (p provider) installFromConda(ctx context.Context, wanted Program, scratch, prefix string) error {
	condaPackage, condaVersion, programs := condaPackageOf(wanted)
	p.say("Installing %s %s from conda-forge. This happens once and downloads up to 100 MB.", condaPackage, condaVersion)
	staged := filepath.Join(scratch, "prefix")
	create := command(ctx, "micromamba", "create", "--yes", "--prefix", staged,
		"--override-channels", "--channel", "conda-forge", condaPackage+"=="+condaVersion)
	if err := p.run(ctx, "installing "+condaPackage, create); err != nil {
		return err
	}
	for _, program := range programs {
		if !isExecutable(filepath.Join(staged, "bin", string(program))) {
			return fmt.Errorf("%s has no %s", condaPackage, program)
		}
	}
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	// The programs do not depend on where their prefix lies.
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
