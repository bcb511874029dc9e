package main

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// holding is one thing that a project owns in metal-api.
type holding struct {
	kind, id, name, details string
}

// inventory is all that any project owns. A comparison of two finds a leak even if the provider's tags are wrong.
type inventory []holding

func takeInventory(metal *metalsim.Simulator) inventory {
	var all inventory
	for _, network := range metal.PrivateNetworks() {
		all = append(all, holding{"network", *network.ID, network.Name, strings.Join(slices.Sorted(slices.Values(network.Prefixes)), ",")})
	}
	for _, machine := range metal.Machines() {
		allocation := machine.Allocation
		all = append(all, holding{*allocation.Role, *machine.ID, *allocation.Name, *machine.Size.ID + ", " + *allocation.Image.ID})
	}
	for _, ip := range metal.IPs() {
		details := *ip.Type + " in " + *ip.Networkid
		// A static IP outlives the shoot, so only its tags show whether it was given back.
		if *ip.Type == "static" && len(ip.Tags) > 0 {
			details += ", tagged " + strings.Join(ip.Tags, " ")
		}
		all = append(all, holding{"ip", *ip.Ipaddress, ip.Name, details})
	}

	order := []string{"network", "firewall", "machine", "ip"}
	slices.SortStableFunc(all, func(a, b holding) int {
		return cmp.Or(slices.Index(order, a.kind)-slices.Index(order, b.kind), strings.Compare(a.name, b.name))
	})
	return all
}

// without returns the holdings that other lacks.
func (i inventory) without(other inventory) inventory {
	return slices.DeleteFunc(slices.Clone(i), func(h holding) bool { return slices.Contains(other, h) })
}

func (i inventory) print(out io.Writer) {
	if len(i) == 0 {
		printTable(out, [][]string{{"nothing: no network, no firewall, no machine, no IP"}})
		return
	}
	rows := [][]string{{"KIND", "ID", "NAME", "DETAILS"}}
	for _, h := range i {
		rows = append(rows, []string{h.kind, h.id, h.name, h.details})
	}
	printTable(out, rows)
}
