package metalsim

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/metal-stack/metal-go/api/models"
)

const defaultLastErrorThreshold = 7 * 24 * time.Hour

// The severities of issues, in rising order.
const (
	minor = iota
	major
	critical
)

type issue struct {
	id       string
	severity int
	// affects is nil for an issue that no simulated machine can have.
	affects func(*machine) bool
}

// allIssues lists the issues in the real server's order.
func allIssues(lastErrorThreshold time.Duration) []issue {
	return []issue{
		{"no-partition", major, nil},
		{"liveliness-dead", major, func(m *machine) bool { return m.liveliness() == Dead }},
		{"liveliness-unknown", major, func(m *machine) bool { return m.liveliness() == Unknown }},
		{"liveliness-not-available", minor, nil},
		{"failed-machine-reclaim", critical, nil},
		{"crashloop", major, func(m *machine) bool { return m.crashLoop && m.lastEvent() != EventWaiting }},
		{"last-event-error", minor, func(m *machine) bool {
			return m.lastError != nil && time.Since(time.Time(m.lastError.Time)) < lastErrorThreshold
		}},
		{"bmc-without-mac", major, nil},
		{"bmc-without-ip", major, nil},
		{"bmc-info-outdated", major, func(m *machine) bool { return m.silentBMC }},
		{"asn-not-unique", minor, nil},
		{"bmc-no-distinct-ip", major, nil},
		{"no-event-container", major, nil},
	}
}

// evaluateIssues leaves out the machines without an issue. If that leaves none, the reply is null.
func (st *state) evaluateIssues(request *models.V1MachineIssuesRequest) ([]*models.V1MachineIssueResponse, error) {
	issues, err := selectIssues(request)
	if err != nil {
		return nil, err
	}
	// The request has the fields of a search, under the same names.
	query := &models.V1MachineFindRequest{}
	encoded, err := json.Marshal(request)
	if err := cmp.Or(err, json.Unmarshal(encoded, query)); err != nil {
		return nil, err
	}
	machines := st.searchMachines(query)
	slices.SortFunc(machines, func(a, b *machine) int { return cmp.Compare(a.id, b.id) })

	var found []*models.V1MachineIssueResponse
	for _, m := range machines {
		if own := filter(issues, func(i issue) bool { return i.affects != nil && i.affects(m) }); len(own) > 0 {
			found = append(found, &models.V1MachineIssueResponse{Machineid: &m.id, Issues: convert(own, func(i issue) string { return i.id })})
		}
	}
	return found, nil
}

func selectIssues(request *models.V1MachineIssuesRequest) ([]issue, error) {
	severity, known := map[string]int{"": minor, "minor": minor, "major": major, "critical": critical}[valueOf(request.Severity)]
	if !known {
		return nil, badRequest("unknown issue severity: %s", *request.Severity)
	}
	issues := allIssues(cmp.Or(time.Duration(max(0, valueOf(request.LastErrorThreshold))), defaultLastErrorThreshold))
	for _, id := range slices.Concat(request.Omit, request.Only) {
		if !slices.ContainsFunc(issues, func(i issue) bool { return i.id == id }) {
			return nil, badRequest("unknown issue type: %s", id)
		}
	}
	return filter(issues, func(i issue) bool {
		return i.severity >= severity && !slices.Contains(request.Omit, i.id) && (len(request.Only) == 0 || slices.Contains(request.Only, i.id))
	}), nil
}
