package orphans

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
)

// listedWorkers keeps a listing readable beside another garden's shoots. A plan and the JSON have every worker.
const listedWorkers = 5

// page collects text. It makes every value printable, since whoever allocates something chooses its name and tags.
type page struct{ strings.Builder }

func (p *page) line(format string, values ...string) {
	printable := make([]any, len(values))
	for i, value := range values {
		printable[i] = output.Printable(value)
	}
	fmt.Fprintf(&p.Builder, format+"\n", printable...)
}

func (p *page) writeTo(out io.Writer) error {
	_, err := io.WriteString(out, output.Align(p.String()))
	return err
}

func (p *page) heading(cluster Cluster) {
	p.line("%s  %s  in project %s", cluster.ID, cmp.Or(cluster.Namespace, "(name unknown)"), cluster.Project)
}

func (p *page) table(resources []Resource) {
	p.line("  KIND\tID\tNAME\tPARTITION\tAGE\tWITH --free")
	for _, r := range resources {
		age, action := "-", r.Action
		if !r.Allocated.IsZero() {
			age = duration.HumanDuration(max(0, time.Since(r.Allocated)))
		}
		if r.Reason != "" {
			action += ": " + r.Reason
		}
		p.line("  %s\t%s\t%s\t%s\t%s\t%s", r.Kind, r.ID, cmp.Or(r.Name, "-"), cmp.Or(r.Partition, "-"), age, action)
	}
}

func (p *page) notes(cluster Cluster) {
	for _, note := range cluster.Notes {
		p.line("  Note: %s", note)
	}
}

func (p *page) overview(o Overview) {
	p.line("%s holds %s. This garden, with %s, has %s of them.", o.Endpoint,
		output.Count(o.KnownClusters+o.UnknownClusters, "cluster"), output.Count(o.Shoots, "Shoot"), fmt.Sprint(o.KnownClusters))
}

// WriteText prints each cluster with its newest workers.
func (l *Listing) WriteText(out io.Writer) error {
	var p page
	for _, cluster := range l.Clusters {
		workers := len(slices.DeleteFunc(slices.Clone(cluster.Resources), func(r Resource) bool { return r.Kind != kindWorker }))
		hidden := max(0, workers-listedWorkers)
		p.heading(cluster)
		p.table(cluster.Resources[hidden:])
		if hidden > 0 {
			p.line("  and %s", output.Count(hidden, "older worker"))
		}
		p.notes(cluster)
		if cluster.Refusal != "" {
			p.line("  --free refuses it: %s", cluster.Refusal)
		}
		p.line("")
	}
	p.overview(l.Overview)
	if l.HasFindings() {
		p.line("A listed cluster may be alive, and belong to another garden or to Cluster API. To free one that is abandoned, add --free UID.")
	}
	return p.writeTo(out)
}

func writePlan(out io.Writer, overview Overview, cluster Cluster) error {
	var p page
	p.heading(cluster)
	p.table(cluster.Resources)
	p.notes(cluster)
	p.line("")
	p.overview(overview)
	p.line("This one may be alive, and belong to another garden or to Cluster API. A freed server loses its disks, and a freed IP does not come back.")
	return p.writeTo(out)
}

// WriteText prints the outcome, and what remains unless the plan has just shown it.
func (r *Report) WriteText(out io.Writer) error {
	var p page
	switch r.Outcome {
	case Freed:
		p.line("Nothing of %s is left in project %s.", r.ID, r.Cluster.Project)
	case NothingHeld:
		p.line("Found nothing of %s in %s.", r.ID, r.Endpoint)
	case NotConfirmed:
		p.line("Not confirmed, so nothing was freed.")
	case Refused, Incomplete:
		p.heading(*r.Cluster)
		p.table(r.Remaining)
		p.line("This remains: %s.", r.Problem)
	}
	return p.writeTo(out)
}
