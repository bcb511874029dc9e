// Package status tells what the shoots of a seed and their servers are doing. It reads the seed and metal-api. It never asks a
// shoot's API server: the Machines carry their Nodes' conditions and protected volumes.
package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/remote"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// parallelCalls bounds the requests that run at once.
const parallelCalls = 16

// Options say what to read.
type Options struct {
	// Namespaces are the shoots to show in full. Without any, all shoots are read, but not their issues, networks and IPs.
	Namespaces []string
	// Timeout limits each call to metal-api. Zero means metal.DefaultTimeout.
	Timeout time.Duration
	// Progress may be nil.
	Progress *remote.Progress
}

// Read fails only if the seed's Clusters cannot be listed, or a namespace is not that of a metal shoot. Whatever else it
// cannot read is among a shoot's Unknown.
func Read(ctx context.Context, seed client.Reader, options Options) (Result, error) {
	start, named := time.Now(), slices.Compact(slices.Sorted(slices.Values(options.Namespaces)))
	namespaces, err := readSeed(ctx, seed, named, options.Progress)
	if err != nil {
		return Result{}, err
	}

	result := Result{Shoots: []Shoot{}, detailed: len(named) > 0}
	var views []*view
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		switch v := newView(name, namespaces[name], start); {
		case v != nil:
			views = append(views, v)
		case result.detailed:
			return Result{}, fmt.Errorf("%s is not a shoot of type metal", name)
		default:
			result.Skipped++
		}
	}

	runAll(options.Progress, "asking metal-api", metalCalls(ctx, metal.NewConnector(cmp.Or(options.Timeout, metal.DefaultTimeout)), views, result.detailed))
	result.Time = time.Now()
	for _, v := range views {
		result.Shoots = append(result.Shoots, v.judge())
	}
	slices.SortStableFunc(result.Shoots, func(a, b Shoot) int { return cmp.Compare(slices.Index(states, a.State), slices.Index(states, b.State)) })
	return result, ctx.Err()
}

// runAll makes calls that each keep their own outcome, so that no failure stops the others.
func runAll(progress *remote.Progress, step string, calls []func()) {
	progress.Step(step, len(calls))
	var group errgroup.Group
	group.SetLimit(parallelCalls)
	for _, call := range calls {
		group.Go(func() error {
			call()
			progress.Advance()
			return nil
		})
	}
	_ = group.Wait()
}
