package programs

import (
	"context"
	"fmt"
	"io"
	"os/exec"
)

// tool is a program that only some tests need. Ensure leaves it out, so that the demo does not wait for it.
type tool struct {
	program Program
	// conda is nil if conda-forge does not have the program.
	conda  *condaPackage
	recipe recipe
	// download is where a user gets the program when all else fails.
	download string
}

// Promtool returns the path of promtool. conda-forge's package prometheus holds only the server.
func Promtool(ctx context.Context, progress io.Writer) (string, error) {
	const module = "github.com/prometheus/prometheus"
	return tool{
		program:  "promtool",
		recipe:   recipe{toolsDir: "promtool", module: module, mainPackage: module + "/cmd/promtool", estimate: "up to 10 minutes on two cores"},
		download: "https://prometheus.io/download/",
	}.provide(ctx, progress)
}

// provide takes the tool from the first source that has it: the PATH, conda-forge, or its module in hack/tools.
func (t tool) provide(ctx context.Context, progress io.Writer) (string, error) {
	if path, err := exec.LookPath(string(t.program)); err == nil {
		return path, nil
	}
	p, err := newProvider(progress)
	if err != nil {
		return "", err
	}
	if t.conda != nil {
		if path, found, err := p.fromConda(ctx, *t.conda, t.program); found || err != nil {
			return path, err
		}
	}
	path, err := p.fromPinnedModule(ctx, t.recipe, t.program)
	if err != nil {
		return "", fmt.Errorf("%w\nTo go on without this build, get %s from %s and put it on the PATH", err, t.program, t.download)
	}
	return path, nil
}
