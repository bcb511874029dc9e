package driver

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// Results hold the figures for each size.
type Results []Result

// String returns the figures as tables, with a column for each size.
func (results Results) String() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	row := func(name string, cell func(Result) string) {
		for _, result := range results {
			name += "\t" + cell(result)
		}
		_, _ = fmt.Fprintln(table, name) // A Builder never fails.
	}
	number := func(name, format string, value func(Result) float64) {
		row(name, func(r Result) string { return fmt.Sprintf(format, value(r)) })
	}
	// calls prints a phase's counts, each divided by the unit.
	calls := func(title, format string, phaseOf func(Result) Phase, unit func(Phase) float64) {
		row("\n"+title, func(r Result) string { return r.String() })
		names := map[string]int{}
		for _, result := range results {
			maps.Copy(names, phaseOf(result).counts())
		}
		for _, name := range slices.Sorted(maps.Keys(names)) {
			number(name, format, func(r Result) float64 { return float64(phaseOf(r).counts()[name]) / unit(phaseOf(r)) })
		}
	}

	row("The machine driver", func(r Result) string { return r.String() })
	number("Own memory, peak", "%.0f MiB", func(r Result) float64 { return float64(r.Peak) / (1 << 20) })
	number("Own memory, settled", "%.0f MiB", func(r Result) float64 { return float64(r.Settled) / (1 << 20) })
	number("CPU for a start", "%.1f s", func(r Result) float64 { return r.Start.CPU.Seconds() })
	number("CPU when idle", "%.1fm", func(r Result) float64 { return 1000 * r.Idle.CPU.Seconds() / r.Idle.Duration.Seconds() })
	number("Nodes' heartbeats a minute", "%.0f", func(r Result) float64 { return float64(r.Idle.Heartbeats) / r.Idle.Duration.Minutes() })
	calls("Calls a minute when idle", "%.1f", func(r Result) Phase { return r.Idle }, func(p Phase) float64 { return p.Duration.Minutes() })
	calls("Calls for a start, with one orphan collection", "%.0f", func(r Result) Phase { return r.Start }, func(Phase) float64 { return 1 })
	_ = table.Flush()
	return out.String()
}

// counts names each call by its recipient.
func (p Phase) counts() map[string]int {
	counts := map[string]int{"metal-api: bytes": p.MetalBytes}
	for recipient, calls := range map[string]Calls{"Seed": p.Seed, "Shoot": p.Shoot, "metal-api": p.Metal} {
		for call, count := range calls {
			counts[recipient+": "+call] = count
		}
	}
	return counts
}
