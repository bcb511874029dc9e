package metalsim

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/metal-stack/metal-go/api/models"
)

// listNetworks answers null, not [], when there is no network.
func (st *state) listNetworks(everything *models.V1NetworkFindRequest) ([]*models.V1NetworkResponse, error) {
	if len(st.networks) == 0 {
		return nil, nil
	}
	return st.findNetworks(everything)
}

func (st *state) findNetwork(id string) (*models.V1NetworkResponse, error) {
	n, err := lookUp(st.networks, "network", id)
	if err != nil {
		return nil, err
	}
	return st.networkModel(n), n.checkKnownToIPAM()
}

func (st *state) findNetworks(query *models.V1NetworkFindRequest) ([]*models.V1NetworkResponse, error) {
	prefixes, prefixErr := parsePrefixes(query.Prefixes)
	destinations, destinationErr := parsePrefixes(query.Destinationprefixes)
	if err := errors.Join(prefixErr, destinationErr); err != nil {
		return nil, withStatus(http.StatusBadRequest, err)
	}
	found := filter(sortedByID(st.networks), func(n *network) bool {
		return n.matches(query) && containsAll(n.prefixes, prefixes) && containsAll(n.destinations, destinations)
	})
	for _, n := range found {
		if err := n.checkKnownToIPAM(); err != nil {
			return nil, err
		}
	}
	return convert(shuffled(st, found), st.networkModel), nil
}

func (n *network) matches(query *models.V1NetworkFindRequest) bool {
	for key, wanted := range query.Labels {
		if actual, present := n.labels[key]; !present || actual != wanted {
			return false
		}
	}
	return matches(query.ID, n.id) &&
		matches(query.Name, n.name) &&
		matches(query.Partitionid, n.partition) &&
		matches(query.Projectid, n.project) &&
		matches(query.Parentnetworkid, n.parentID()) &&
		matches(query.Vrf, n.vrf) &&
		matches(query.Nat, n.nat) &&
		matches(query.Privatesuper, n.kind == superNetwork) &&
		matches(query.Underlay, n.kind == underlayNetwork) &&
		(query.Addressfamily == "" || slices.Contains(n.families(), family(query.Addressfamily)))
}

func (st *state) allocateNetwork(request *models.V1NetworkAllocateRequest) (*models.V1NetworkResponse, error) {
	if request.Projectid == "" {
		return nil, badRequest("projectid should not be empty")
	}
	if request.Partitionid == "" {
		return nil, badRequest("partitionid should not be empty")
	}
	if _, err := st.lookUpProject(request.Projectid); err != nil {
		return nil, err
	}
	if _, err := lookUp(st.partitions, "partition", request.Partitionid); err != nil {
		return nil, err
	}
	// AddPartition gives each partition a super network.
	super := st.networks[SuperNetworkID(request.Partitionid)]
	destinations, err := parsePrefixes(request.Destinationprefixes)
	if err != nil {
		return nil, withStatus(http.StatusBadRequest, err)
	}
	lengths, err := requestedLengths(super, request)
	if err != nil {
		return nil, err
	}

	// The VRF is taken first, and stays taken if no prefix is left.
	vrf := st.newVRF()
	prefixes, err := st.cutChildren(super, lengths)
	if err != nil {
		return nil, err
	}
	n := &network{
		id:           st.newID(),
		name:         request.Name,
		description:  request.Description,
		kind:         privateKind(request.Shared),
		partition:    request.Partitionid,
		project:      request.Projectid,
		parent:       super,
		prefixes:     prefixes,
		destinations: destinations,
		labels:       map[string]string{},
		nat:          request.Nat,
		vrf:          vrf,
		created:      now(),
	}
	maps.Copy(n.labels, request.Labels)
	st.networks[n.id] = n
	return st.networkModel(n), nil
}

// requestedLengths says which prefixes to cut: "length" only overrides, and "addressfamily" only restricts.
func requestedLengths(super *network, request *models.V1NetworkAllocateRequest) (map[family]int, error) {
	lengths := maps.Clone(super.childLengths)
	for name, length := range request.Length {
		f, err := parseFamily(name)
		if err != nil {
			return nil, err
		}
		if _, offered := lengths[f]; offered {
			lengths[f] = int(length)
		}
	}

	only, err := parseFamily(request.Addressfamily)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(lengths, func(f family, _ int) bool { return !matches(only, f) })
	if len(lengths) == 0 {
		return nil, badRequest("addressfamily %s specified, but no childprefixlength for this addressfamily", only)
	}
	return lengths, nil
}

// freeNetwork gives the prefixes back one by one and undoes nothing. If a later one still has IPs, the network
// stays behind with a prefix that IPAM no longer knows, and can never be read or freed again.
func (st *state) freeNetwork(id string) (*models.V1NetworkResponse, error) {
	n, err := lookUp(st.networks, "network", id)
	if err != nil {
		return nil, err
	}
	if !n.isPrivate() {
		return nil, fmt.Errorf("error releasing child prefix in ipam: invalid_argument: prefix:%q is no child prefix", n.prefixes[0])
	}
	for _, prefix := range n.prefixes {
		if slices.Contains(n.forgotten, prefix) {
			return nil, fmt.Errorf("error releasing child prefix in ipam: not_found: %w", unknownToIPAM(prefix))
		}
		if st.countIPs(n, prefix) > 0 {
			return nil, fmt.Errorf("error releasing child prefix in ipam: invalid_argument: prefix %s has ips, deletion not possible", prefix)
		}
		n.parent.returnChildren(prefix)
		n.forgotten = append(n.forgotten, prefix)
	}
	delete(st.networks, id)
	return st.networkModel(n), nil
}
