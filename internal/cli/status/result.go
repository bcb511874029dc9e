package status

import (
	"slices"
	"time"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// Result is what the command prints.
type Result struct {
	// Time is when the last answer arrived.
	Time time.Time `json:"time"`
	// Shoots has the troubled ones first.
	Shoots []Shoot `json:"shoots"`
	// Skipped counts the shoots of other providers.
	Skipped int `json:"skipped"`

	detailed bool
}

// HasFindings reports whether a shoot is troubled, or may be.
func (r Result) HasFindings() bool {
	return slices.ContainsFunc(r.Shoots, func(s Shoot) bool { return s.State == Troubled || s.State == Unknown })
}

// State sums a shoot up.
type State string

// The states.
const (
	// Troubled has a trouble, or a wait that is blocked.
	Troubled State = "troubled"
	// Unknown shows no trouble, but could not be read in full.
	Unknown State = "unknown"
	// Waiting has work under way that needs nobody.
	Waiting State = "waiting"
	OK      State = "ok"
)

// states are in the order of their urgency.
var states = []State{Troubled, Unknown, Waiting, OK}

// Phase is where a shoot is in its life.
type Phase string

// The phases. A shoot whose Cluster cannot be read has none.
const (
	Creating    Phase = "creating"
	Running     Phase = "running"
	Hibernating Phase = "hibernating"
	Hibernated  Phase = "hibernated"
	Waking      Phase = "waking"
	Migrating   Phase = "migrating"
	Deleting    Phase = "deleting"
)

// Shoot is the status of one shoot.
type Shoot struct {
	// Namespace is the one in the seed, and ShootNamespace and Name are the Shoot's in the garden.
	Namespace      string `json:"namespace"`
	ShootNamespace string `json:"shootNamespace,omitempty"`
	Name           string `json:"name,omitempty"`
	State          State  `json:"state"`
	Phase          Phase  `json:"phase,omitempty"`
	Workerless     bool   `json:"workerless,omitempty"`
	// ClusterID, Project and Partition are metal-api's.
	ClusterID string `json:"clusterID,omitempty"`
	Project   string `json:"project,omitempty"`
	Partition string `json:"partition,omitempty"`

	Nodes     []Node     `json:"nodes"`
	Firewalls []Firewall `json:"firewalls"`
	// Network and IPs are nil unless metal-api was asked for them, and has answered.
	Network *Network `json:"network,omitempty"`
	IPs     []IP     `json:"ips,omitzero"`

	Troubles []Trouble `json:"troubles"`
	Waits    []Wait    `json:"waits"`
	Unknown  []Gap     `json:"unknown"`
}

// Node is a Machine with its server, or one of the two without the other.
type Node struct {
	// Name is the Node's, and empty until it has joined.
	Name    string `json:"name,omitempty"`
	Machine string `json:"machine,omitempty"`
	Pool    string `json:"pool,omitempty"`
	// Phase is the Machine's.
	Phase string `json:"phase,omitempty"`
	Ready bool   `json:"ready"`
	// ProtectedVolumes names the claims that keep the server from being wiped. It is nil until the volumes have been checked.
	ProtectedVolumes []string `json:"protectedVolumes,omitzero"`
	Server           *Server  `json:"server,omitempty"`
}

// Firewall is a Firewall with its server, or one of the two without the other.
type Firewall struct {
	Name   string  `json:"name,omitempty"`
	Phase  string  `json:"phase,omitempty"`
	Ready  bool    `json:"ready"`
	Server *Server `json:"server,omitempty"`
}

// Allocation says whether metal-api lists a server as the shoot's.
type Allocation string

// The answers.
const (
	Allocated         Allocation = "allocated"
	Missing           Allocation = "missing"
	UnknownAllocation Allocation = "unknown"
)

// Server is a machine in metal-api. Only its ID is known unless it is Allocated.
type Server struct {
	ID         string        `json:"id"`
	Allocation Allocation    `json:"allocation"`
	Size       string        `json:"size,omitempty"`
	Name       string        `json:"name,omitempty"`
	Rack       string        `json:"rack,omitempty"`
	Image      string        `json:"image,omitempty"`
	IPs        []string      `json:"ips,omitempty"`
	Health     *metal.Health `json:"health,omitempty"`
	// Issues is nil unless metal-api was asked for them, and has answered.
	Issues []string `json:"issues,omitzero"`

	// trouble describes a server that is silent or crashing.
	trouble string
}

// Network is the node network.
type Network struct {
	ID       string   `json:"id"`
	Prefixes []string `json:"prefixes"`
}

// IP is an address that the shoot uses, or that lies in its node network.
type IP struct {
	Address string `json:"address"`
	Network string `json:"network"`
	Static  bool   `json:"static"`
	// UsedBy names servers, Services and the egress.
	UsedBy []string `json:"usedBy"`
}

// Trouble is something that is wrong.
type Trouble struct {
	Subject string `json:"subject"`
	Message string `json:"message"`
}

// Wait says what waits for what.
type Wait struct {
	Subject string `json:"subject"`
	For     string `json:"for"`
	// Blocked means that somebody has to act.
	Blocked bool `json:"blocked"`
}

// Gap is something that could not be read.
type Gap struct {
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
}
