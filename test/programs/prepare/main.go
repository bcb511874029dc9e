// Command prepare installs or builds the sandbox's programs and prints their paths, so that no
// test spends its time limit on a first build.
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

	paths, err := programs.Ensure(ctx, os.Stderr, programs.Sandbox()...)
	if err != nil {
		return err
	}
	for _, program := range slices.Sorted(maps.Keys(paths)) {
		fmt.Printf("%-28s %s\n", program, paths[program])
	}
	return nil
}
