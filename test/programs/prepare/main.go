// Command prepare installs or builds the programs that its arguments name, or else those of the
// sandbox, and prints their paths. No test then spends its time limit on a first build.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

func main() {
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func prepare() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var wanted []programs.Program
	for _, name := range os.Args[1:] {
		wanted = append(wanted, programs.Program(name))
	}
	if len(wanted) == 0 {
		wanted = programs.Sandbox()
	}
	paths, err := programs.Ensure(ctx, os.Stderr, wanted...)
	if err != nil {
		return err
	}
	for _, program := range slices.Sorted(maps.Keys(paths)) {
		fmt.Printf("%-28s %s\n", program, paths[program])
	}
	return nil
}
