package status

import (
	"slices"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// ownServers returns the shoot's workers or firewalls, and none if metal-api has not answered.
func (v *view) ownServers(isOwn func(metal.Machine, metal.Owner) bool) (own []metal.Machine) {
	if !v.answers.machines.isKnown() {
		return nil
	}
	for _, server := range v.answers.machines.value {
		if isOwn(server, v.placed.Owner) {
			own = append(own, server)
		}
	}
	return own
}

// claim takes the server of a Machine or a Firewall out of the unclaimed ones. The ID is the one that the seed knows.
// It returns nil if there is no server, and none is expected.
func (v *view) claim(unclaimed *[]metal.Machine, id string, matches func(metal.Machine) bool) *Server {
	switch i := slices.IndexFunc(*unclaimed, matches); {
	case i >= 0:
		server := v.describe((*unclaimed)[i])
		*unclaimed = slices.Delete(*unclaimed, i, i+1)
		return server
	case id == "":
		return nil
	case v.answers.machines.isKnown():
		return &Server{ID: id, Allocation: Missing}
	default:
		return &Server{ID: id, Allocation: UnknownAllocation}
	}
}

func (v *view) describe(machine metal.Machine) *Server {
	server := &Server{
		ID: machine.ID, Allocation: Allocated, Size: machine.Size, Name: machine.Name, Rack: machine.Rack, Image: machine.Image, IPs: machine.IPs, Health: &machine.Health,
	}
	if machine.Problem() != "" {
		server.trouble = machine.Describe()
	}
	if v.answers.issues.isKnown() {
		server.Issues = append([]string{}, v.answers.issues.value[machine.ID]...)
	}
	return server
}

// judgeServer reports a server that is gone, silent or crashing. Its other issues are no trouble for the shoot.
func (v *view) judgeServer(subject string, server *Server) {
	switch {
	case server == nil:
	case server.Allocation == Missing:
		v.trouble(subject, "has the %s", metal.DescribeMissing(server.ID))
	case server.trouble != "":
		v.trouble(subject, "has the %s", server.trouble)
	}
}

// mayLackObject reports whether it is no trouble that a server has no Machine or Firewall, as the kind says.
func (v *view) mayLackObject(server metal.Machine, kind string) bool {
	switch {
	// The object of a new server may be newer than the seed's answer.
	case v.unread[kind] != nil, v.Phase == Deleting, server.Allocated.After(v.start):
		return true
	case v.Phase == Migrating:
		v.wait("server "+server.ID, "the migration to give it an object again")
		return true
	default:
		return false
	}
}

// blockOnShortage reports whether metal-api's last answer was that it has no free server.
func (v *view) blockOnShortage(subject, size, lastAnswer string) bool {
	short := metal.Mentions(lastAnswer, metal.NoFreeMachine)
	if short {
		v.block(subject, "a free server of size %s in partition %s", orUnknown(size), orUnknown(v.Partition))
	}
	return short
}
