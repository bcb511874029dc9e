package orphans

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/ipuse"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

// firewallName matches the names that firewall-controller-manager gives. They begin with the shoot's namespace in the seed.
var firewallName = regexp.MustCompile(`^(.+)-firewall-[0-9a-z]{5}$`)

// describe says what a cluster has, and what freeing it would do.
func (s *survey) describe(owner metal.Owner) Cluster {
	held := s.byOwner[owner]
	cluster := Cluster{ID: owner.ID, Project: owner.ProjectID, Namespace: namespaceOf(held), held: held}
	keptWorker := ""
	for _, worker := range held.Workers {
		resource := server(kindWorker, worker)
		if !worker.IsAllocatedFor(cluster.Namespace) {
			keptWorker = worker.ID
			resource.Action, resource.Reason = actionKeep, "it was allocated by hand or by another tool"
			if namespace := worker.DriverNamespace(); namespace != "" {
				resource.Reason = "it was allocated for " + namespace
			}
		}
		cluster.Resources = append(cluster.Resources, resource)
	}
	for _, firewall := range held.Firewalls {
		cluster.Resources = append(cluster.Resources, server(kindFirewall, firewall))
	}
	for _, ip := range held.IPs {
		cluster.Resources = append(cluster.Resources, describeIP(owner, ip))
	}
	for _, network := range held.Networks {
		cluster.Resources = append(cluster.Resources, s.describeNetwork(held, network))
	}
	cluster.Refusal, cluster.Notes = s.refusal(cluster), s.notes(cluster, held)
	for i := range cluster.Resources {
		switch resource := &cluster.Resources[i]; {
		case cluster.Refusal != "":
			resource.Action = actionKeep
		case keptWorker != "" && (resource.Kind == kindIP || resource.Kind == kindNetwork):
			resource.Action, resource.Reason = actionKeep, "worker "+keptWorker+" stays"
		}
	}
	return cluster
}

// namespaceOf returns the namespace that the cluster had in its seed, or nothing if that is in doubt. A worker's own tag does
// not settle it, because metal-ccm writes its cluster's ID onto the server of any Node, also onto another shoot's.
func namespaceOf(held metal.Holdings) string {
	namespaces := sets.New[string]()
	for _, firewall := range held.Firewalls {
		if match := firewallName.FindStringSubmatch(firewall.Name); match != nil {
			namespaces.Insert(match[1])
		}
	}
	if namespaces.Len() == 0 {
		// The provider names a node network after its Shoot.
		for _, worker := range held.Workers {
			if slices.ContainsFunc(held.Networks, func(n metal.Network) bool {
				return n.ID == worker.NodeNetwork && strings.HasSuffix(worker.DriverNamespace(), "--"+n.Name)
			}) {
				namespaces.Insert(worker.DriverNamespace())
			}
		}
	}
	if only := namespaces.UnsortedList(); len(only) == 1 && strings.HasPrefix(only[0], v1beta1constants.TechnicalIDPrefix) {
		return only[0]
	}
	return ""
}

func server(kind string, machine metal.Machine) Resource {
	return Resource{Kind: kind, ID: machine.ID, Name: machine.Name, Allocated: machine.Allocated, Partition: machine.PartitionID, Action: actionFree}
}

func describeIP(owner metal.Owner, ip metal.IP) Resource {
	resource := Resource{Kind: kindIP, ID: ip.Address.String(), Name: ip.Name, Allocated: ip.Created, Action: actionUntag}
	var uses []string
	for _, tag := range ip.Tags {
		if _, service, isService := strings.Cut(tag, "="+owner.ID+"/"); isService && owner.Owns(tag) {
			uses = append(uses, "Service "+service)
		} else if tag == owner.EgressTag() {
			uses = append(uses, "egress")
		}
	}
	resource.Name = cmp.Or(strings.Join(uses, ", "), resource.Name)
	switch _, freed := ipuse.AfterRelease(ip, owner.Owns); {
	case freed:
		resource.Action = actionFree
	case ip.Ephemeral:
		resource.Reason = "another cluster or a machine uses it"
	default:
		resource.Reason = "it is static"
	}
	return resource
}

func (s *survey) describeNetwork(held metal.Holdings, network metal.Network) Resource {
	resource := Resource{Kind: kindNetwork, ID: network.ID, Name: network.Name, Allocated: network.Created, Partition: network.PartitionID, Action: actionFree}
	// metal-api would free a network that a Shoot names, as long as that has no server in it.
	if i := slices.IndexFunc(s.shoots, func(shoot gardenShoot) bool { return shoot.usesNetwork(network) }); i >= 0 {
		resource.Action, resource.Reason = actionKeep, "it is the node network of Shoot "+s.shoots[i].key
	} else if others := s.otherServers(held, network); len(others) > 0 {
		resource.Action, resource.Reason = actionKeep, "other servers are in it: "+excerpt.List(others, ", ")
	}
	return resource
}

// otherServers names the servers in a network that are not among the cluster's.
func (s *survey) otherServers(held metal.Holdings, network metal.Network) (names []string) {
	own := held.Servers()
	for _, machine := range s.servers {
		if slices.Contains(machine.Networks, network.ID) && !slices.ContainsFunc(own, func(m metal.Machine) bool { return m.ID == machine.ID }) {
			names = append(names, machine.Name)
		}
	}
	return names
}

// nodeNetworks returns the networks that the cluster's servers are in, whoever allocated them, and those with its label.
func (s *survey) nodeNetworks(held metal.Holdings) []metal.Network {
	ids := sets.New[string]()
	for _, machine := range held.Servers() {
		ids.Insert(machine.NodeNetwork)
	}
	for _, network := range held.Networks {
		ids.Insert(network.ID)
	}
	return slices.DeleteFunc(slices.Clone(s.networks), func(network metal.Network) bool { return !ids.Has(network.ID) })
}

// notes gives the signs that help to tell a leftover from a cluster that somebody else runs.
func (s *survey) notes(cluster Cluster, held metal.Holdings) []string {
	notes := []string{}
	if !slices.ContainsFunc(s.shoots, func(shoot gardenShoot) bool { return shoot.project == cluster.Project }) {
		notes = append(notes, "no Shoot of this garden uses its project")
	}
	if i := slices.IndexFunc(s.shoots, func(shoot gardenShoot) bool { return shoot.namespace != "" && shoot.namespace == cluster.Namespace }); i >= 0 {
		notes = append(notes, fmt.Sprintf("Shoot %s has the same name, and the UID %s", s.shoots[i].key, s.shoots[i].ids[0]))
	}
	for _, network := range s.nodeNetworks(held) {
		served := slices.ContainsFunc(held.Firewalls, func(firewall metal.Machine) bool { return firewall.NodeNetwork == network.ID })
		if others := s.otherServers(held, network); served && len(others) > 0 {
			notes = append(notes, "its firewall may carry the traffic of "+excerpt.List(others, ", "))
		}
	}
	return notes
}
