package firewall

import (
	"fmt"
	"slices"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
)

// RollingChanges names the differences for which the manager replaces a firewall. It applies all others to the running one.
func RollingChanges(before, after firewallv2.FirewallSpec) (changes []string) {
	compare := func(what, from, to string) {
		if from != to {
			changes = append(changes, what+" from "+from+" to "+to)
		}
	}
	compare("size", before.Size, after.Size)
	compare("image", before.Image, after.Image)
	compare("networks", NetworkSet(before), NetworkSet(after))
	return changes
}

// NetworkSet ignores order and repetition, as the manager does.
func NetworkSet(spec firewallv2.FirewallSpec) string {
	return fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(spec.Networks))))
}
