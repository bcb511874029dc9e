package programs

import (
	"context"
	"fmt"
	"io"
	"os/exec"
)

const prometheus Program = "prometheus"

// Promtool returns the promtool on the PATH, or else builds one: conda-forge's package prometheus holds only the
// server. Ensure leaves it out, so that the demo does not wait for it.
func Promtool(ctx context.Context, progress io.Writer) (string, error) {
	return ofPrometheus(ctx, progress, "promtool")
}

// Prometheus returns the server on the PATH, or else conda-forge's, or else builds one. Ensure leaves it out too.
func Prometheus(ctx context.Context, progress io.Writer) (string, error) {
	return ofPrometheus(ctx, progress, prometheus)
}

func ofPrometheus(ctx context.Context, progress io.Writer, program Program) (string, error) {
	const module = "github.com/prometheus/prometheus"
	if path, err := exec.LookPath(string(program)); err == nil {
		return path, nil
	}
	p, err := newProvider(progress)
	if err != nil {
		return "", err
	}
	if program == prometheus {
		if path, found, err := p.fromConda(ctx, program); found || err != nil {
			return path, err
		}
	}
	path, err := p.fromPinnedModule(ctx, recipe{toolsDir: "promtool", module: module, mainPackage: module + "/cmd/" + string(program), estimate: "up to 10 minutes on two cores"}, program)
	if err != nil {
		return "", fmt.Errorf("%w\nTo go on without this build, get %s from https://prometheus.io/download/ and put it on the PATH", err, program)
	}
	return path, nil
}
