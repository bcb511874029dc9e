package plan

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/maintenance"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
)

// WriteText prints what a new shoot gets, the verdicts on an edited one, and the maintenances. For several shoots it
// leaves out what does not change, and ends with the totals.
func (p Plan) WriteText(out io.Writer) error {
	t := text{brief: len(p.Shoots)+len(p.Errors) > 1}
	if t.brief {
		t.addFleet(p)
	} else if len(p.Shoots) == 1 {
		t.addShoot(p.Shoots[0])
	}
	if len(p.Totals) > 0 && (t.brief || slices.ContainsFunc(p.Totals, func(total Total) bool { return total.Capacity != nil })) {
		t.addTotals(p.Totals)
	}
	buffered := bufio.NewWriter(out) // Flush reports the first failed write.
	for _, line := range t.lines {
		_, _ = fmt.Fprintln(buffered, output.Printable(line))
	}
	return buffered.Flush()
}

type text struct {
	brief bool
	// sharedNotes are printed once, and not with each pool.
	sharedNotes []string
	lines       []string
}

func (t *text) add(indent int, parts ...string) {
	t.lines = append(t.lines, strings.Repeat("  ", indent)+strings.Join(parts, ""))
}

func (t *text) addFleet(p Plan) {
	t.sharedNotes = sharedNotes(p.Shoots)
	changed, updatingFirewalls := 0, 0
	for _, s := range p.Shoots {
		switch {
		case s.changes():
			changed++
			t.addShoot(s)
		case len(s.Maintenance) > 0:
			updatingFirewalls++
		}
	}
	t.add(0, fmt.Sprintf("%s: %d with changes, %d without", output.Count(len(p.Shoots), "shoot"), changed, len(p.Shoots)-changed))
	if updatingFirewalls > 0 {
		t.add(1, fmt.Sprintf("note: %d of those without will replace the firewall in their window if metal-api has a newer patch of its image", updatingFirewalls))
	}
	for _, note := range t.sharedNotes {
		t.add(1, "note for each pool that loses machines: ", note)
	}
}

// changes is false for a shoot to which nothing happens but the automatic updates of its firewall that it has always had.
func (s ShootPlan) changes() bool {
	return s.New || slices.ContainsFunc(s.Changes, isWorthALine) || slices.ContainsFunc(s.Maintenance, func(run maintenance.Run) bool {
		return run.Failure != "" || run.IsBroughtOn() || slices.ContainsFunc(run.Changes, func(change maintenance.Change) bool { return change.Pool != "" })
	})
}

func isWorthALine(change impact.Change) bool {
	return change.Effect != impact.None || len(change.Notes) > 0
}

// sharedNotes returns the notes of all pools that lose machines, if there are several such pools.
func sharedNotes(shoots []ShootPlan) (shared []string) {
	pools := 0
	visit := func(change impact.Change) {
		if change.Pool == "" || !change.Wipes() {
			return
		}
		if pools++; pools == 1 {
			shared = slices.Clone(change.Notes)
		}
		shared = slices.DeleteFunc(shared, func(note string) bool { return !slices.Contains(change.Notes, note) })
	}
	for _, s := range shoots {
		for _, change := range s.Changes {
			visit(change)
		}
		for _, run := range s.Maintenance {
			for _, change := range run.Changes {
				visit(change.Change)
			}
		}
	}
	if pools < 2 {
		return nil
	}
	return shared
}

func (t *text) addShoot(s ShootPlan) {
	switch {
	case len(s.Changes) == 0:
		t.add(0, s.title(), " has no workers, and nothing in metal-stack")
		return
	case s.New:
		t.add(0, s.title(), " is new in partition ", s.Partition)
		t.addInventory(s)
	case !s.edited && !t.brief:
		t.add(0, s.title(), " runs in partition ", s.Partition)
		t.addInventory(s)
	default:
		t.add(0, s.title())
		for _, change := range s.Changes {
			if !t.brief || isWorthALine(change) {
				t.addChange(1, change, "")
			}
			if window := s.windows[change.Pool]; window != nil {
				t.add(2, "note: this waits for the maintenance ", window.String())
			}
		}
	}
	if len(s.Maintenance) == 0 && !s.New && !t.brief {
		t.add(1, "maintenance: changes nothing")
	}
	for _, run := range s.Maintenance {
		t.addRun(run, s.edited)
	}
}

func (t *text) addRun(run maintenance.Run, edited bool) {
	t.add(1, "maintenance ", run.When())
	for _, change := range run.Changes {
		var blame string
		if change.BroughtOn {
			blame = "; BROUGHT ON by this edit"
		} else if edited && change.Wipes() {
			blame = "; was due anyway"
		}
		t.addChange(2, change.Change, blame)
	}
	if run.Failure != "" {
		t.add(2, "fails: ", run.Failure)
	}
}

func (t *text) addChange(indent int, change impact.Change, suffix string) {
	t.add(indent, change.Subject(), ": ", change.Verdict(), suffix)
	for _, cause := range change.Causes {
		t.add(indent+1, cause.String())
	}
	for _, note := range change.Notes {
		if !change.Wipes() || !slices.Contains(t.sharedNotes, note) {
			t.add(indent+1, "note: ", note)
		}
	}
}

func (t *text) addInventory(s ShootPlan) {
	t.add(1, "servers")
	for _, servers := range s.Servers {
		t.add(2, fmt.Sprintf("%s: %s (%s)", servers.Size, servers.Count, strings.Join(servers.For, ", ")))
	}
	if t.brief {
		return
	}
	t.add(1, "networks")
	for _, network := range s.Networks {
		t.add(2, network.Role, ": ", cmp.Or(network.Name, "a new private network"))
	}
	for i, component := range s.Components {
		if i == 0 || component.Cluster != s.Components[i-1].Cluster {
			t.add(1, "components in the ", component.Cluster)
		}
		t.add(2, strings.TrimSpace(component.Name+" "+component.Condition))
	}
}

func (t *text) addTotals(totals []Total) {
	several := totals[0].Endpoint != totals[len(totals)-1].Endpoint
	for i, total := range totals {
		if i == 0 || total.Endpoint != totals[i-1].Endpoint || total.Partition != totals[i-1].Partition {
			place := total.Partition
			if several {
				place += " of " + total.Endpoint
			}
			t.add(0, "Totals for partition ", place)
		}
		t.add(1, total.Size, ": ", total.summary())
		if total.Capacity == nil {
			continue
		}
		for _, shortage := range total.Capacity.Shortages {
			verdict := "would wait for other rolls"
			if shortage.Starves {
				verdict = "would STARVE"
			}
			t.add(2, verdict, ": ", path.Join(shortage.Namespace, shortage.Name), ", ", impact.Change{Pool: shortage.Pool}.Subject(), ", from ", maintenance.FormatTime(shortage.At))
		}
	}
}

func (t Total) summary() string {
	var parts []string
	add := func(count impact.Count, text string) {
		if count.Max > 0 {
			parts = append(parts, text)
		}
	}
	add(t.Replaced, t.Replaced.String()+" replaced")
	add(t.Freed, t.Freed.String()+" freed")
	add(t.Added, t.Added.String()+" added")
	add(t.Spare, "needs "+t.Spare.Of("spare server")+" at once, from "+maintenance.FormatTime(t.SpareAt))
	if t.Capacity != nil {
		parts = append(parts, fmt.Sprintf("%d free", t.Capacity.Free))
		if t.Capacity.Reserved > 0 {
			parts = append(parts, fmt.Sprintf("%d more reserved for projects", t.Capacity.Reserved))
		}
	}
	return strings.Join(parts, "; ")
}
