// Package powercycle restarts the servers of unready nodes, and those that a shoot's owner asks for. It runs in the machine
// driver. Decide holds the rules, and the Cycler reads and writes.
package powercycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

const (
	// maxInARow bounds the automatic cycles of a node that does not recover.
	maxInARow = 2
	// bootTime is how long a cycled node has to come back.
	bootTime = shoot.BootTime
	// recoveryTime is how long a node must be ready before its count starts again.
	recoveryTime = time.Hour
	// settleTime follows an outage. Its nodes have been unready for long, and return one by one without help.
	settleTime = 5 * time.Minute
)

// Shoot is what the decision knows about a shoot.
type Shoot struct {
	// Obstacle, if set, says why no node may be cycled.
	Obstacle string
	// FirewallUpSince is nil while no firewall is up.
	FirewallUpSince *time.Time
	Nodes           []Node
}

// Node is what the decision knows about a Node and its Machine.
type Node struct {
	Name string
	// After is the pool's powerCycleAfter, or zero.
	After time.Duration
	// Ready has had its value from Since on.
	Ready  bool
	Since  time.Time
	BootID string
	// Serves is false for a node that is joining or leaving. Its readiness then says nothing about an outage.
	Serves    bool
	Requested bool
	Record    Record
	// Refusal, if set, says why the node can never be cycled. Obstacle says why it cannot be now, and NeedsRequest why only
	// on request.
	Refusal, Obstacle, NeedsRequest string
}

// Decision says what happens to the nodes that are due or asked for.
type Decision struct {
	// Cycle names the node to cycle now, if any.
	Cycle string
	// Waiting holds the reasons by node.
	Waiting map[string]string
	// Refused holds the reasons for the requests that end without a cycle.
	Refused map[string]string
}

// Decide picks at most one node. Requests go first, then the nodes with the fewest attempts.
func Decide(shoot Shoot, now time.Time) Decision {
	decision := Decision{Waiting: map[string]string{}, Refused: map[string]string{}}
	wanted := slices.DeleteFunc(slices.Clone(shoot.Nodes), func(node Node) bool { return !node.Requested && !node.isDue(now) })
	rank := func(node Node) int {
		if node.Requested {
			return -1
		}
		return node.Record.Count
	}
	slices.SortFunc(wanted, func(a, b Node) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Since.Compare(b.Since), cmp.Compare(a.Name, b.Name))
	})

	var booting string
	if i := slices.IndexFunc(shoot.Nodes, func(node Node) bool { return node.isBooting(now) }); i >= 0 {
		booting = shoot.Nodes[i].Name
	}
	for _, node := range wanted {
		switch reason := shoot.reasonToWait(node, now); {
		case node.Refusal != "" && node.Requested:
			decision.Refused[node.Name] = node.Refusal
		case node.Refusal != "":
		case reason != "":
			decision.Waiting[node.Name] = reason
		case booting != "":
			decision.Waiting[node.Name] = "node " + booting + " is being power-cycled"
		default:
			decision.Cycle, booting = node.Name, node.Name
		}
	}
	return decision
}

func (s Shoot) reasonToWait(node Node, now time.Time) string {
	switch {
	case s.Obstacle != "", node.Obstacle != "":
		return cmp.Or(s.Obstacle, node.Obstacle)
	case s.FirewallUpSince == nil:
		return "the firewall is down"
	case s.mostNodesWereDown(now, ""):
		return "most nodes are down"
	case s.mostNodesWereDown(now, node.Name):
		return "most nodes would be down without it"
	case node.Requested:
		return ""
	case node.NeedsRequest != "":
		return node.NeedsRequest + ", so it is only cycled on request"
	case node.Record.Count >= maxInARow:
		return fmt.Sprintf("%d power cycles in a row have not helped, so it is only cycled on request", node.Record.Count)
	case s.FirewallUpSince.After(now.Add(-settleTime)), s.mostNodesWereDown(now.Add(-settleTime), ""):
		return "the firewall or most nodes have only just come up"
	}
	return ""
}

// mostNodesWereDown reports whether more than half of the nodes were unready at some point since then, with the named one
// counted as unready. One node alone is never most, or the node of a shoot that has no other could not be cycled.
func (s Shoot) mostNodesWereDown(since time.Time, target string) bool {
	var down, all int
	for _, node := range s.Nodes {
		if node.Serves {
			all++
			if !node.Ready || node.Since.After(since) || node.Name == target {
				down++
			}
		}
	}
	return down > 1 && 2*down > all
}

func (n Node) isDue(now time.Time) bool {
	return n.After > 0 && n.isUnreadyFor(n.After, now) && now.Sub(n.Record.Last) >= max(n.After, bootTime)
}

func (n Node) isUnreadyFor(duration time.Duration, now time.Time) bool {
	return !n.Ready && !n.Since.IsZero() && now.Sub(n.Since) >= duration
}

// isBooting reports whether a cycled node has neither come back nor had its time. A node that was ready at its cycle still looks
// ready for a while, and one that flaps may turn ready before the BMC acts.
func (n Node) isBooting(now time.Time) bool {
	isBack := n.Ready && n.Since.After(n.Record.Last) && (n.BootID == "" || n.BootID != n.Record.BootID)
	return !isBack && now.Sub(n.Record.Last) < bootTime
}

func (n Node) hasRecovered(now time.Time) bool {
	return n.Record.Count > 0 && n.Ready && min(now.Sub(n.Since), now.Sub(n.Record.Last)) >= recoveryTime
}
