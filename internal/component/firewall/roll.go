package firewall

import (
	"fmt"
	"slices"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
)

// Difference is a changed field. The Shoot and the Firewall use the same name for it.
type Difference struct {
	Field, From, To string
}

// RollingDifferences returns the differences for which firewall-controller-manager replaces a firewall. It applies all
// others to the running one.
func RollingDifferences(before, after firewallv2.FirewallSpec) []Difference {
	return slices.DeleteFunc([]Difference{
		{"size", before.Size, after.Size},
		{"image", before.Image, after.Image},
		{"networks", NetworkSet(before), NetworkSet(after)},
	}, func(difference Difference) bool { return difference.From == difference.To })
}

// RollingChanges puts RollingDifferences into words.
func RollingChanges(before, after firewallv2.FirewallSpec) (changes []string) {
	for _, difference := range RollingDifferences(before, after) {
		changes = append(changes, difference.Field+" from "+difference.From+" to "+difference.To)
	}
	return changes
}

// NetworkSet formats the networks without order and repetition, which firewall-controller-manager ignores.
func NetworkSet(spec firewallv2.FirewallSpec) string {
	return fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(spec.Networks))))
}

// RollCommand returns the command with which an operator of the seed rolls a shoot's firewalls.
func RollCommand(namespace string) string {
	return "kubectl -n " + namespace + " annotate --overwrite firewallsets --all " + firewallv2.RollSetAnnotation + "=true"
}
