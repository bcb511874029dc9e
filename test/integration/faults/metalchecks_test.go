package faults_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/pkg/tag"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// holdings are what a shoot has in metal-api.
type holdings struct {
	Networks, Workers, Firewalls, ServiceIPs int
	EgressIPs                                []string
}

// baseline describes what metal-api held before the shoot's creation.
type baseline struct {
	// neighbour must never change, and rest is what a deletion must leave.
	neighbour, rest []string
}

func (d *datacenter) baseline() baseline {
	return baseline{
		neighbour: d.describeNeighbour(),
		rest:      lists.Where(d.describe(d.owner.Owns), func(line string) bool { return !strings.Contains(line, ownServiceIP) }),
	}
}

// describe has a line for each network, machine and IP. The lines hold allocation IDs, so a replacement shows.
func (d *datacenter) describe(omitTag func(string) bool) (lines []string) {
	for _, network := range d.PrivateNetworks() {
		lines = append(lines, fmt.Sprint("network ", *network.ID, network.Prefixes, network.Labels))
	}
	for _, machine := range d.Machines() {
		lines = append(lines, fmt.Sprint("machine ", *machine.Allocation.Allocationuuid, slices.Sorted(slices.Values(machine.Tags))))
	}
	for _, ip := range d.IPs() {
		lines = append(lines, fmt.Sprintf("IP %s %s %s %s", ip.Name, *ip.Allocationuuid, *ip.Type, slices.DeleteFunc(ip.Tags, omitTag)))
	}
	return lines
}

// describeNeighbour includes the neighbour's tag on the shared IP.
func (d *datacenter) describeNeighbour() []string {
	return lists.Where(d.describe(d.owner.Owns), func(line string) bool { return strings.Contains(line, neighbourID) })
}

func (d *datacenter) holdings() holdings {
	held := holdings{
		Networks:  len(lists.Where(d.PrivateNetworks(), func(network *models.V1NetworkResponse) bool { return network.Labels[tag.ClusterID] != neighbourID })),
		Workers:   len(d.ownWorkers()),
		Firewalls: len(d.ownFirewalls()),
	}
	for _, ip := range d.IPs() {
		if slices.Contains(ip.Tags, d.owner.EgressTag()) {
			held.EgressIPs = append(held.EgressIPs, ip.Name)
		} else if slices.ContainsFunc(ip.Tags, d.owner.Owns) {
			held.ServiceIPs++
		}
	}
	return held
}

func (d *datacenter) changes() changes {
	counted := changes{}
	for _, call := range d.Calls() {
		if call.Status < http.StatusMultipleChoices && (strings.Contains(call.Path, "/allocate") || strings.Contains(call.Path, "/free")) {
			counted[call.Operation]++
		}
	}
	return counted
}

func (d *datacenter) workerAllocations() (allocations []string) {
	for _, machine := range d.ownWorkers() {
		allocations = append(allocations, *machine.Allocation.Name+" "+*machine.Allocation.Allocationuuid)
	}
	return allocations
}

// checkMetal runs after every step.
func (s *scenario) checkMetal(step step, workersBefore []string) {
	if held := s.metal.holdings(); fmt.Sprint(held) != fmt.Sprint(step.leaves) {
		s.report(fmt.Errorf("the shoot holds %+v instead of %+v", held, step.leaves))
	}
	if made := s.metal.changes(); !maps.Equal(made, step.changes) {
		s.report(fmt.Errorf("metal-api has carried out %v instead of %v", made, step.changes))
	}
	s.report(differences("the neighbour has changed", s.baseline.neighbour, s.metal.describeNeighbour()))

	if step.changes[metalsim.AllocateMachine] == 0 && step.leaves.Workers > 0 {
		s.report(differences("the workers have changed", workersBefore, s.metal.workerAllocations()))
	}
	for _, fw := range s.metal.ownFirewalls() {
		if step.changes[metalsim.AllocateFirewall] > 0 && fw.Allocation.UserData != s.current.seed.name {
			s.report(fmt.Errorf("firewall %s does not report to the seed %s", *fw.Allocation.Name, s.current.seed.name))
		}
	}
}

func (s *scenario) expectNothingInMetal(context.Context) error {
	return differences("metal-api is not as it was before the shoot", s.baseline.rest, s.metal.describe(func(string) bool { return false }))
}

// differences returns an error with the lines that only one side has.
func differences(problem string, wanted, actual []string) error {
	var lines []string
	for _, line := range wanted {
		if !slices.Contains(actual, line) {
			lines = append(lines, "  - "+line)
		}
	}
	for _, line := range actual {
		if !slices.Contains(wanted, line) {
			lines = append(lines, "  + "+line)
		}
	}
	if len(lines) == 0 && len(wanted) == len(actual) {
		return nil
	}
	return errors.New(strings.Join(append([]string{fmt.Sprintf("%s (%d lines, wanted %d):", problem, len(actual), len(wanted))}, lines...), "\n"))
}
