package bench

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// String returns the figures as tables.
func (r Result) String() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) } // A Builder never fails.
	perShoot := func(name, format string, total func(Phase) float64) {
		each := func(phase Phase) string { return fmt.Sprintf(format, total(phase)/float64(r.Shoots)) }
		row("%s\t%s\t%s\t%s\t%s", name, each(r.Reconcile), each(r.Worker), each(r.Health), each(r.Start))
	}
	milliseconds := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	latency := func(name string, l Latency) {
		row("%s, p50 / p99\t%.1f / %.1f ms, for %d kB", name, milliseconds(l.P50), milliseconds(l.P99), l.RequestBytes/1000)
	}

	row("%d shoots, each with %d other Secrets of %d KiB, and %d other networks in metal-api.", r.Shoots, otherSecrets, otherSecretBytes>>10, otherNetworks)
	row("Their keys were made beforehand, and fakes replace their programs.\n")
	row("Per shoot, with nothing to change\tInfrastructure and ControlPlane\tWorker\tHealth checks\tA start")
	perShoot("metal-api calls", "%.1f", func(p Phase) float64 { return float64(p.MetalCalls) })
	perShoot("metal-api bytes", "%.0f", func(p Phase) float64 { return float64(p.MetalBytes) })
	perShoot("Seed reads", "%.1f", func(p Phase) float64 { return float64(p.Reads()) })
	perShoot("Seed writes", "%.1f", func(p Phase) float64 { return float64(p.Writes()) })
	perShoot("CPU", "%.1f ms", func(p Phase) float64 { return milliseconds(p.CPU) })
	row("Time for all shoots\t%.1f s\t%.1f s\t%.1f s\t%.1f s", r.Reconcile.Time.Seconds(), r.Worker.Time.Seconds(), r.Health.Time.Seconds(), r.Start.Time.Seconds())
	row("")
	row("Peak resident memory\t%d MiB, of which the binary's file maps %d", r.Memory.Peak>>20, r.Memory.Mapped>>20)
	row("From the start to ready\t%.1f s", r.Ready.Seconds())
	latency("OperatingSystemConfig webhook", r.OperatingSystemConfig)
	if r.Outage != (Outage{}) {
		latency("Admission's defaults", r.Defaulting)
		latency("Admission's checks", r.Validation)
		row("With metal-api hanging for %d shoots\tthe others are done after %.0f s and %d hung calls", r.Outage.HangingShoots, r.Outage.Wait.Seconds(), r.Outage.HungCalls)
	}
	row("\nRequests to the seed per shoot\tInfrastructure and ControlPlane\tWorker\tHealth checks\tA start")
	for _, request := range sets.List(sets.KeySet(r.Reconcile.Seed).Union(sets.KeySet(r.Worker.Seed)).Union(sets.KeySet(r.Health.Seed)).Union(sets.KeySet(r.Start.Seed))) {
		perShoot(request, "%.1f", func(p Phase) float64 { return float64(p.Seed[request]) })
	}
	_ = table.Flush()
	return out.String()
}

// Beside compares the reconcile of Infrastructure and ControlPlane, and the memory, with those of another build.
func (r Result) Beside(other Result, name string) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(table, "Infrastructure and ControlPlane\tThis checkout\t%s\tRatio\n", name) // A Builder never fails.
	row := func(title string, figure func(Result) float64) {
		_, _ = fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.2f\n", title, figure(r), figure(other), figure(r)/figure(other))
	}
	row("Seed reads per shoot", func(r Result) float64 { return float64(r.Reconcile.Reads()) / float64(r.Shoots) })
	row("Time for all shoots, s", func(r Result) float64 { return r.Reconcile.Time.Seconds() })
	row("CPU per shoot, ms", func(r Result) float64 { return r.Reconcile.CPU.Seconds() * 1000 / float64(r.Shoots) })
	row("Peak memory, MiB", func(r Result) float64 { return float64(r.Memory.Peak) / (1 << 20) })
	row("The same without the mapped binary", func(r Result) float64 { return float64(r.Memory.Peak-r.Memory.Mapped) / (1 << 20) })
	_ = table.Flush()
	return out.String()
}
