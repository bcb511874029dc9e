package orphans

import (
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/metal-stack/metal-lib/pkg/tag"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// isUID reports whether the ID has the form of a Shoot's UID, which no part of one has.
func isUID(id string) bool {
	parsed, err := uuid.Parse(id)
	return err == nil && parsed.String() == id
}

// refusal says why nothing of the cluster is freed, if that is so. The cluster may come from an earlier survey.
func (s *survey) refusal(cluster Cluster) string {
	if !isUID(cluster.ID) {
		return "its ID is no Shoot's UID, so another tool manages it"
	}
	if cluster.Namespace == "" && len(cluster.held.Servers()) > 0 {
		return "neither a firewall nor a node network shows that its servers were allocated for a shoot with this ID; " +
			"remove their tag in metal-api, or free them with `metalctl machine delete`, which wipes their disks"
	}
	for _, shoot := range s.shoots {
		if shoot.mayUseProject(cluster.Project) && shoot.mayBeNamesakeOf(cluster) && !s.hasOtherNetwork(shoot, cluster) {
			return fmt.Sprintf("Shoot %s has its name and no other node network, so it may be this cluster with a new UID, "+
				"as after a restore of the garden; if it is a new shoot, wait until it has its own network, or delete it first", shoot.key)
		}
		if cluster.Namespace == "" && len(cluster.held.Networks) == 0 && shoot.mayUseProject(cluster.Project) && s.holdsNothing(shoot) {
			return fmt.Sprintf("nothing shows its name, and Shoot %s has nothing under its own UID, so it may be this cluster with a new UID; "+
				"wait until that Shoot has a firewall, or delete it first", shoot.key)
		}
	}
	if key := s.dependentShoot(cluster); key != "" {
		return "its firewall is the only one for servers of Shoot " + key + "; give the firewall that Shoot's UID in its tag " + tag.ClusterID + ", or delete the Shoot first"
	}
	return ""
}

// mayBeNamesakeOf goes by the node network's name if no server is left to show the cluster's namespace.
func (s gardenShoot) mayBeNamesakeOf(cluster Cluster) bool {
	if cluster.Namespace == "" {
		return slices.ContainsFunc(cluster.held.Networks, func(network metal.Network) bool { return network.Name == s.name })
	}
	return s.mayHaveNamespace(cluster.Namespace)
}

// hasOtherNetwork needs to see that network, because metal-api can answer with an empty list by mistake.
func (s *survey) hasOtherNetwork(shoot gardenShoot, cluster Cluster) bool {
	return slices.ContainsFunc(s.networks, shoot.usesNetwork) && !slices.ContainsFunc(s.nodeNetworks(cluster.held), shoot.usesNetwork)
}

func (s *survey) holdsNothing(shoot gardenShoot) bool {
	return !slices.ContainsFunc(s.owners(shoot.project), func(owner metal.Owner) bool { return slices.Contains(shoot.ids, owner.ID) })
}

// dependentShoot returns a Shoot of the garden whose workers would be left without a firewall.
func (s *survey) dependentShoot(cluster Cluster) string {
	served := sets.New[string]()
	for _, firewall := range cluster.held.Firewalls {
		served.Insert(firewall.NodeNetwork)
	}
	for _, owner := range s.owners(cluster.Project) {
		shoot, known := s.shootByID[owner.ID]
		for _, worker := range s.byOwner[owner].Workers {
			hasOwn := slices.ContainsFunc(s.byOwner[owner].Firewalls, func(firewall metal.Machine) bool { return firewall.NodeNetwork == worker.NodeNetwork })
			if known && served.Has(worker.NodeNetwork) && !hasOwn {
				return shoot.key
			}
		}
	}
	return ""
}
