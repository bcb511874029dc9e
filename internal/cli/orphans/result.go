package orphans

import (
	"time"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// The kinds of a Resource, and what freeing its cluster does to it.
const (
	kindWorker   = "worker"
	kindFirewall = "firewall"
	kindIP       = "ip"
	kindNetwork  = "network"

	actionFree  = "free"
	actionUntag = "untag"
	actionKeep  = "keep"
)

// Resource is one allocation in metal-api.
type Resource struct {
	Kind      string    `json:"kind"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Allocated time.Time `json:"allocated"`
	Partition string    `json:"partition,omitempty"`
	Action    string    `json:"action"`
	// Reason says why the resource stays allocated.
	Reason string `json:"reason,omitempty"`
}

// isSame also compares the time, because a server's ID and an address pass on to their next allocation.
func (r Resource) isSame(other Resource) bool {
	return r.Kind == other.Kind && r.ID == other.ID && r.Allocated.Equal(other.Allocated)
}

// Cluster is what has one cluster ID in one metal-stack project.
type Cluster struct {
	ID      string `json:"id"`
	Project string `json:"project"`
	// Namespace is the one that the shoot had in its seed, if the resources show it.
	Namespace string     `json:"namespace,omitempty"`
	Resources []Resource `json:"resources"`
	Notes     []string   `json:"notes"`
	// Refusal says why the command would free nothing of it.
	Refusal string `json:"refusal,omitempty"`

	held metal.Holdings
}

// Overview tells how well the garden and metal-api fit together. It counts the clusters of all projects.
type Overview struct {
	Endpoint        string `json:"endpoint"`
	Shoots          int    `json:"shoots"`
	KnownClusters   int    `json:"knownClusters"`
	UnknownClusters int    `json:"unknownClusters"`
}

// Listing is the result of List.
type Listing struct {
	Overview

	Clusters []Cluster `json:"clusters"`
}

// HasFindings reports whether a cluster is listed.
func (l *Listing) HasFindings() bool { return len(l.Clusters) > 0 }

// Outcome is how a request to free a cluster has ended.
type Outcome string

// The outcomes. Only Freed and Incomplete follow a change in metal-api.
const (
	Freed        Outcome = "Freed"
	NothingHeld  Outcome = "NothingHeld"
	Refused      Outcome = "Refused"
	NotConfirmed Outcome = "NotConfirmed"
	Incomplete   Outcome = "Incomplete"
)

// Report is the result of Free.
type Report struct {
	Overview

	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome"`
	Problem string  `json:"problem,omitempty"`
	// Cluster is as it was shown, and Remaining is what still has its tags.
	Cluster   *Cluster   `json:"cluster,omitempty"`
	Remaining []Resource `json:"remaining"`
}

// HasFindings reports whether anything of the cluster remains.
func (r *Report) HasFindings() bool { return len(r.Remaining) > 0 }
