package programs

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// buildInCheckout brings the executables of main packages of the root module, or of its tools, up
// to date. They share one go command, because loading their dependencies is most of a warm run.
func (p provider) buildInCheckout(ctx context.Context, packages ...string) error {
	return p.update(ctx, p.checkoutDir(), func(scratch string) error {
		var names, missing []string
		for _, pkg := range packages {
			name := filepath.Base(pkg)
			names = append(names, name)
			// go build leaves an output alone that is up to date, and unlinks one that is not. A hard
			// link lets it judge the current executable without touching what others may be running.
			if os.Link(p.checkoutExecutable(pkg), filepath.Join(scratch, name)) != nil {
				missing = append(missing, name)
			}
		}
		if len(missing) > 0 {
			p.say("Building %s. With an empty Go build cache this takes up to 10 minutes on two cores, otherwise under one.",
				strings.Join(missing, ", "))
		}

		build := goBuild(ctx, p.root, scratch, append([]string{"-o", scratch}, packages...)...)
		if err := p.run(ctx, "building "+strings.Join(names, ", "), build); err != nil {
			return err
		}
		for _, pkg := range packages {
			if err := os.Rename(filepath.Join(scratch, filepath.Base(pkg)), p.checkoutExecutable(pkg)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p provider) checkoutDir() string {
	return filepath.Join(p.root, "bin", "programs")
}

func (p provider) checkoutExecutable(packagePath string) string {
	return filepath.Join(p.checkoutDir(), filepath.Base(packagePath))
}
