package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

type result struct {
	hardwareTimes
	// start is the time of the edit, and end that of the reconcile's success.
	start, end time.Time
	// allocations are the times at which the new nodes got their servers, in order.
	allocations []time.Time
	refusals    int
}

// String returns the figures as a table. The hardware's own time has one wipe fewer than installations, since no node waits
// for the last server that is freed.
func (r result) String() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) } // A Builder never fails.
	var lost time.Duration
	span := func(name string, from, to time.Time, hardware time.Duration) {
		lost += to.Sub(from) - hardware
		row("%s\t%.0f s\t%.0f s\t%.0f s", name, to.Sub(from).Seconds(), hardware.Seconds(), (to.Sub(from) - hardware).Seconds())
	}

	row("%d nodes and one spare server. A wipe takes %s, and an installation %s.\n", nodes, r.wipe, r.install)
	row("\tTook\tHardware\tLost")
	span("From the edit to allocation 1", r.start, r.allocations[0], 0)
	for i := 1; i < nodes; i++ {
		span(fmt.Sprintf("To allocation %d", i+1), r.allocations[i-1], r.allocations[i], r.install+r.wipe)
	}
	span("To the end of the reconcile", r.allocations[nodes-1], r.end, r.install)
	row("\nThe roll took %.0f s, and metal-api refused %d allocations.", r.end.Sub(r.start).Seconds(), r.refusals)
	row("Lost per node: %.0f s", lost.Seconds()/nodes)
	_ = table.Flush()
	return out.String()
}
