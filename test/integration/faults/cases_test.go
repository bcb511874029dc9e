package faults_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

type target string

const (
	toMetal target = "metal-api"
	toSeed  target = "seed"
	// toGardener is the write with which Gardener's reconciler records a success. If that write fails, the
	// reconciler calls the actuator again.
	toGardener target = "reconciler"
)

// call names a request in a way that is the same in every run.
type call struct {
	target  target
	request string
	changes bool
	// nth tells equal requests of one step apart.
	nth int
}

func (c call) String() string {
	return fmt.Sprintf("%s %s #%d", c.target, c.request, c.nth)
}

func (c call) readsSeed() bool {
	return c.target == toSeed && !c.changes
}

type effect string

const (
	// refused is an error that changes nothing. The retry follows at once.
	refused effect = "error"
	// replyLost makes the change and drops the reply. The retry waits until the other controllers have acted on it.
	replyLost effect = "lost reply"
	// overtaken lets the other controllers finish their work between the product's read and its write, and again before
	// the product can take that write back.
	overtaken effect = "overtaken"
)

func (c call) effects() []effect {
	switch {
	case !c.changes:
		return []effect{refused}
	case c.target == toSeed && strings.Contains(c.request, firewallv2.GroupVersion.Group):
		return []effect{refused, replyLost, overtaken}
	default:
		return []effect{refused, replyLost}
	}
}

// fault is what happens to one call of one step.
type fault struct {
	step   stepName
	call   call
	effect effect
}

func (f fault) String() string {
	return fmt.Sprintf("%s: %s: %s", f.step, f.call, f.effect)
}

// plan holds the faults of one scenario.
type plan map[stepName][]fault

// enumerate returns every case of a clean run, in an order that does not depend on how parallel calls interleaved.
// Reads from the seed are too many for that, and are left to the scenarios with random faults.
func enumerate(clean map[stepName]outcome) []fault {
	var faults []fault
	for _, step := range lifecycle() {
		for _, c := range slices.DeleteFunc(sortedCalls(clean[step.name].calls), call.readsSeed) {
			for _, effect := range c.effects() {
				faults = append(faults, fault{step: step.name, call: c, effect: effect})
			}
		}
	}
	return faults
}

// thinOut drops repetitions. Where a step makes the same write to several objects in the seed, such as a dozen
// Secrets, those writes share the effects: each write still fails once, and each effect still occurs.
func thinOut(all []fault) (kept []fault) {
	type group struct {
		step             stepName
		method, resource string
		status           bool
		nth              int
	}
	groupOf := func(f fault) group {
		method, rest, _ := strings.Cut(f.call.request, " ")
		path, _, _ := strings.Cut(rest, " ")
		return group{step: f.step, method: method, resource: resourceOf(path), status: strings.HasSuffix(path, "/status"), nth: f.call.nth}
	}
	writes := map[group][]call{}
	for _, f := range all {
		if f.call.target == toSeed && !slices.Contains(writes[groupOf(f)], f.call) {
			writes[groupOf(f)] = append(writes[groupOf(f)], f.call)
		}
	}
	return lists.Where(all, func(f fault) bool {
		if f.call.target != toSeed {
			return true
		}
		similar, effects := writes[groupOf(f)], f.call.effects()
		period := min(len(similar), len(effects))
		return slices.Index(similar, f.call)%period == slices.Index(effects, f.effect)%period
	})
}

func sortedCalls(calls []call) []call {
	return slices.SortedFunc(slices.Values(calls), func(a, b call) int { return strings.Compare(a.String(), b.String()) })
}

// distribute gives each scenario one fault per step. A scenario for each case would take ten times as long.
// It would show no more, because each step must end as in the clean run before the next one begins.
func distribute(faults []fault) []plan {
	var plans []plan
	used := map[stepName]int{}
	for _, f := range faults {
		if used[f.step] == len(plans) {
			plans = append(plans, plan{})
		}
		plans[used[f.step]][f.step] = []fault{f}
		used[f.step]++
	}
	return plans
}

// summary counts the cases by operation and target.
func summary(faults []fault) string {
	counts := map[operation]map[target]int{}
	for _, f := range faults {
		if counts[f.step.operation] == nil {
			counts[f.step.operation] = map[target]int{}
		}
		counts[f.step.operation][f.call.target]++
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%-9s %9s %5s %10s %6s\n", "operation", toMetal, toSeed, toGardener, "cases")
	for _, op := range operations() {
		var sum int
		for count := range maps.Values(counts[op]) {
			sum += count
		}
		fmt.Fprintf(&text, "%-9s %9d %5d %10d %6d\n", op, counts[op][toMetal], counts[op][toSeed], counts[op][toGardener], sum)
	}
	fmt.Fprintf(&text, "%-9s %33d", "all", len(faults))
	return text.String()
}
