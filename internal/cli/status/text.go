package status

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

const (
	// A cell says none if there is nothing, and unknown if it could not be read.
	none    = "-"
	unknown = "unknown"
	// maxRemarkLength keeps a shoot's line short. The shoot's own page and the JSON have the whole text.
	maxRemarkLength = 160
)

// WriteText prints a page for each shoot that was named, and otherwise a line for each.
func (r Result) WriteText(out io.Writer) error {
	var text strings.Builder
	if r.detailed {
		for i, s := range r.Shoots {
			if i > 0 {
				text.WriteString("\n\n")
			}
			s.writePage(&text, r.Time)
		}
	} else {
		r.writeLines(&text)
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (r Result) writeLines(text *strings.Builder) {
	var rows [][]string
	counts := map[State]int{}
	for _, s := range r.Shoots {
		counts[s.State]++
		remark := ""
		if remarks := s.remarks(); len(remarks) > 0 {
			if remark = excerpt.Of(remarks[0].text, maxRemarkLength); len(remarks) > 1 {
				remark += fmt.Sprintf(" (and %d more)", len(remarks)-1)
			}
		}
		nodes := s.tally(kindMachines, len(s.Nodes), func(i int) bool { return s.Nodes[i].Ready })
		firewalls := s.tally(kindFirewalls, len(s.Firewalls), func(i int) bool { return s.Firewalls[i].Ready })
		rows = append(rows, []string{s.Namespace, string(s.State), s.phase(), nodes, firewalls, remark})
	}
	if len(rows) > 0 {
		writeTable(text, "NAMESPACE\tSTATE\tPHASE\tNODES\tFIREWALLS\tREMARK", rows)
		text.WriteString("\n")
	}
	var shares []string
	for _, state := range states {
		shares = append(shares, fmt.Sprintf("%d %s", counts[state], state))
	}
	fmt.Fprintf(text, "%s, %d skipped: %s\n", output.Count(len(r.Shoots), "shoot"), r.Skipped, strings.Join(shares, ", "))
}

// tally counts the ready nodes or firewalls.
func (s Shoot) tally(kind string, total int, isReady func(int) bool) string {
	switch {
	case s.Workerless:
		return none
	case s.lacks(kind):
		return unknown
	}
	ready := 0
	for i := range total {
		if isReady(i) {
			ready++
		}
	}
	return fmt.Sprintf("%d/%d", ready, total)
}

func (s Shoot) lacks(subject string) bool {
	return slices.ContainsFunc(s.Unknown, func(gap Gap) bool { return gap.Subject == subject })
}

func (s Shoot) phase() string {
	if s.Workerless {
		return string(s.Phase) + ", workerless"
	}
	return orUnknown(string(s.Phase))
}

type remark struct{ label, text string }

// remarks has the most urgent first.
func (s Shoot) remarks() []remark {
	var blocked, others, waiting []remark
	for _, wait := range s.Waits {
		if text := wait.Subject + " waits for " + wait.For; wait.Blocked {
			blocked = append(blocked, remark{"blocked", text})
		} else {
			waiting = append(waiting, remark{"waiting", text})
		}
	}
	for _, trouble := range s.Troubles {
		others = append(others, remark{"trouble", trouble.Subject + " " + trouble.Message})
	}
	for _, gap := range s.Unknown {
		others = append(others, remark{unknown, gap.Subject + ": " + gap.Reason})
	}
	return slices.Concat(blocked, others, waiting)
}

func (s Shoot) writePage(text *strings.Builder, now time.Time) {
	fmt.Fprintf(text, "%s: %s, %s\n", s.Namespace, s.phase(), s.State)
	if s.Workerless {
		return
	}
	text.WriteString(output.Printable(fmt.Sprintf("cluster %s, project %s, partition %s, node network %s",
		orUnknown(s.ClusterID), orUnknown(s.Project), orUnknown(s.Partition), s.network())) + "\n")

	const serverColumns = "SERVER\tSIZE\tRACK\tLIVELINESS\tLAST EVENT\tISSUES"
	var nodes, firewalls, ips [][]string
	for _, node := range s.Nodes {
		nodes = append(nodes, slices.Concat(s.nodeCells(node), node.Server.cells(now), []string{list(node.ProtectedVolumes)}))
	}
	for _, fw := range s.Firewalls {
		cells := []string{fw.Name, cmp.Or(fw.Phase, none), yesOrNo(fw.Ready)}
		if fw.Name == "" {
			cells = slices.Repeat([]string{s.absent(kindFirewalls)}, len(cells))
		}
		firewalls = append(firewalls, append(cells, fw.Server.cells(now)...))
	}
	for _, ip := range s.IPs {
		ips = append(ips, []string{ip.Address, ip.Network, yesOrNo(ip.Static), list(ip.UsedBy)})
	}
	for _, table := range []struct {
		header string
		rows   [][]string
	}{
		{"NODE\tMACHINE\tPOOL\tPHASE\tREADY\t" + serverColumns + "\tPROTECTED VOLUMES", nodes},
		{"FIREWALL\tPHASE\tREADY\t" + serverColumns, firewalls},
		{"IP\tNETWORK\tSTATIC\tUSED BY", ips},
	} {
		if len(table.rows) > 0 {
			text.WriteString("\n")
			writeTable(text, table.header, table.rows)
		}
	}
	for i, remark := range s.remarks() {
		if i == 0 {
			text.WriteString("\n")
		}
		fmt.Fprintf(text, "%s: %s\n", remark.label, output.Printable(remark.text))
	}
}

func (s Shoot) network() string {
	switch {
	case s.Network != nil:
		return s.Network.ID + " (" + strings.Join(s.Network.Prefixes, ", ") + ")"
	case s.ClusterID == "", s.lacks("network"), s.lacks("metal-api"), s.lacks(kindInfrastructures):
		return unknown
	default:
		return "none"
	}
}

// absent is the cell of an object that was not found.
func (s Shoot) absent(kind string) string {
	if s.lacks(kind) {
		return unknown
	}
	return none
}

func (s Shoot) nodeCells(node Node) []string {
	if node.Machine == "" {
		return []string{unknown, s.absent(kindMachines), s.absent(kindMachines), s.absent(kindMachines), unknown}
	}
	machine := node.Machine
	// The names are long, and nearly always equal.
	if machine == node.Name {
		machine = "(same)"
	}
	return []string{cmp.Or(node.Name, none), machine, cmp.Or(node.Pool, none), cmp.Or(node.Phase, none), yesOrNo(node.Ready)}
}

func (s *Server) cells(now time.Time) []string {
	switch {
	case s == nil:
		return slices.Repeat([]string{none}, 6)
	case s.Allocation == Missing:
		return []string{s.ID, none, none, "not allocated", none, none}
	case s.Health == nil:
		return []string{s.ID, unknown, unknown, unknown, unknown, unknown}
	}
	return []string{s.ID, orUnknown(s.Size), orUnknown(s.Rack), liveliness(*s.Health, now), lastEvent(*s.Health, now), list(s.Issues)}
}

// liveliness explains metal-api's "Unknown", which is not our unknown.
func liveliness(health metal.Health, now time.Time) string {
	if health.IsSilent() && !health.LastHeard.IsZero() {
		return fmt.Sprintf("%s (silent for %s)", health.Liveliness, duration.HumanDuration(max(0, now.Sub(health.LastHeard))))
	}
	return orUnknown(string(health.Liveliness))
}

func lastEvent(health metal.Health, now time.Time) string {
	event := cmp.Or(health.LastEvent.Name, none)
	if !health.LastEvent.Time.IsZero() {
		event += ", " + duration.HumanDuration(max(0, now.Sub(health.LastEvent.Time))) + " ago"
	}
	if health.CrashLoop {
		event += " (crash loop)"
	}
	return event
}

func writeTable(text *strings.Builder, header string, rows [][]string) {
	lines := []string{header}
	for _, row := range rows {
		for i, cell := range row {
			row[i] = output.Printable(cell)
		}
		lines = append(lines, strings.Join(row, "\t"))
	}
	text.WriteString(output.Align(strings.Join(lines, "\n") + "\n"))
}

// list takes nil for unknown.
func list(items []string) string {
	if items == nil {
		return unknown
	}
	return cmp.Or(strings.Join(items, ", "), none)
}

func orUnknown(text string) string { return cmp.Or(text, unknown) }

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
