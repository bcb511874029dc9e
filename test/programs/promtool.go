package programs

import (
	"context"
	"fmt"
	"io"
	"os/exec"
)

// Promtool returns the promtool on the PATH, or else builds one: conda-forge's package prometheus holds only the
// server. Ensure leaves it out, so that the demo does not wait for it.
func Promtool(ctx context.Context, progress io.Writer) (string, error) {
	const (
		program = "promtool"
		module  = "github.com/prometheus/prometheus"
	)
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	p, err := newProvider(progress)
	if err != nil {
		return "", err
	}
	path, err := p.fromPinnedModule(ctx, recipe{toolsDir: program, module: module, mainPackage: module + "/cmd/" + program, estimate: "up to 10 minutes on two cores"}, program)
	if err != nil {
		return "", fmt.Errorf("%w\nTo go on without this build, get promtool from https://prometheus.io/download/ and put it on the PATH", err)
	}
	return path, nil
}
