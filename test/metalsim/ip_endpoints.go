package metalsim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/metal-stack/metal-go/api/models"
)

func (st *state) findIP(id string) (*models.V1IPResponse, error) {
	ip, err := st.lookUpIP(id)
	if err != nil {
		return nil, err
	}
	return ip.model(), nil
}

func (st *state) findIPs(query *models.V1IPFindRequest) ([]*models.V1IPResponse, error) {
	tags := withMachineTag(query.Tags, query.Machineid)
	found := filter(st.sortedIPs(), func(ip *ipAddress) bool {
		return matches(query.Ipaddress, ip.address.String()) &&
			matches(query.Allocationuuid, ip.allocationUUID) &&
			matches(query.Name, ip.name) &&
			matches(query.Networkid, ip.network.id) &&
			matches(query.Networkprefix, ip.prefix.String()) &&
			matches(query.Projectid, ip.project) &&
			matches(query.Type, ip.typeName()) &&
			matches(family(query.Addressfamily), familyOf(ip.address)) &&
			containsAll(ip.tags, tags)
	})
	return convert(shuffled(st, found), (*ipAddress).model), nil
}

// withMachineTag expands the shorthand "machineid" of a request.
func withMachineTag(tags []string, machineID string) []string {
	if machineID == "" {
		return tags
	}
	return append(listOf(tags), machineTag(machineID))
}

// allocateIP takes the specific address or, if that is empty, the next free one.
func (st *state) allocateIP(specific string, request *models.V1IPAllocateRequest) (*models.V1IPResponse, error) {
	project := valueOf(request.Projectid)
	if valueOf(request.Networkid) == "" {
		return nil, badRequest("networkid should not be empty")
	}
	if project == "" {
		return nil, badRequest("projectid should not be empty")
	}
	n, err := lookUp(st.networks, "network", *request.Networkid)
	if err != nil {
		return nil, err
	}
	if specific != "" && request.Addressfamily != "" {
		return nil, badRequest("it is not possible to specify specificIP and addressfamily")
	}
	// IPv4 sorts first, which makes it the default of a dual-stack network.
	f := cmp.Or(family(request.Addressfamily), slices.Min(n.families()))
	if !slices.Contains(n.families(), f) {
		return nil, badRequest("there is no prefix for the given addressfamily:%s present in network:%s", f, n.id)
	}
	if _, err := st.lookUpProject(project); err != nil {
		return nil, err
	}
	if n.kind == childNetwork && n.project != project {
		return nil, fmt.Errorf("can not allocate ip for project %q because network belongs to %q and the network is not shared", project, n.project)
	}

	var ip *ipAddress
	if specific == "" {
		ip, err = st.acquireIP(n, f, project)
	} else {
		ip, err = st.acquireSpecificIP(n, specific, project)
	}
	if err != nil {
		return nil, err
	}
	ip.name, ip.description = request.Name, request.Description
	ip.static = valueOf(request.Type) == models.V1IPAllocateRequestTypeStatic
	ip.setTags(withMachineTag(request.Tags, request.Machineid))
	return ip.model(), nil
}

func (st *state) updateIP(request *models.V1IPUpdateRequest) (*models.V1IPResponse, error) {
	ip, err := st.lookUpIP(valueOf(request.Ipaddress))
	if err != nil {
		return nil, err
	}
	newType := valueOf(request.Type)
	if ip.static && newType == models.V1IPUpdateRequestTypeEphemeral {
		return nil, badRequest("cannot change type of ip address from static to ephemeral")
	}

	ip.static = ip.static || newType == models.V1IPUpdateRequestTypeStatic
	ip.name = cmp.Or(request.Name, ip.name)
	ip.description = cmp.Or(request.Description, ip.description)
	ip.changed = now()
	// null keeps the tags, [] clears them.
	if request.Tags != nil {
		ip.setTags(request.Tags)
	}
	return ip.model(), nil
}

func (st *state) freeIP(id string) (*models.V1IPResponse, error) {
	ip, err := st.lookUpIP(id)
	if err != nil {
		return nil, err
	}
	if ip.hasMachineScope() {
		return nil, badRequest("ip with machine scope can not be deleted")
	}
	delete(st.ips, ip.address)
	return ip.model(), nil
}
