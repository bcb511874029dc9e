package metalsim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/go-openapi/strfmt"
	"github.com/metal-stack/metal-go/api/models"
	"golang.org/x/crypto/ssh"
)

const (
	maxDNSServers = 3
	maxNTPServers = 5
)

// allocationRequest serves both roles: a firewall's request is a machine's plus the rules.
type allocationRequest = models.V1FirewallCreateRequest

// order is an allocation request whose references to the catalogue are resolved.
type order struct {
	*allocationRequest
	role      string
	project   string
	partition Partition
	size      Size
	image     image
}

func (st *state) allocateMachine(request *allocationRequest) (*models.V1MachineResponse, error) {
	request.FirewallRules = nil
	m, err := st.allocate(request, roleMachine)
	if err != nil {
		return nil, err
	}
	return st.machineModel(m), nil
}

func (st *state) allocateFirewall(request *allocationRequest) (*models.V1FirewallResponse, error) {
	m, err := st.allocate(request, roleFirewall)
	if err != nil {
		return nil, err
	}
	return st.firewallModel(m), nil
}

// allocate checks in the real server's order, which decides what a request with several faults is told.
func (st *state) allocate(request *allocationRequest, role string) (*machine, error) {
	o, err := st.resolveOrder(request, role)
	if err != nil {
		// At this stage even a missing image, size or partition is a 400, not a 404.
		return nil, withStatus(http.StatusBadRequest, err)
	}
	if err := o.validate(); err != nil {
		return nil, err
	}
	if err := st.checkQuota(o.project); err != nil {
		return nil, err
	}
	layout, err := st.chooseLayout(o)
	if err != nil {
		return nil, err
	}
	m, err := st.chooseMachine(o)
	if err != nil {
		return nil, err
	}
	if err := st.checkDisks(m, layout); err != nil {
		return nil, wrap("unable to check for fsl match:", err)
	}
	networks, err := st.connect(m, o)
	if err != nil {
		return nil, err
	}

	return st.preallocate(m, st.newAllocation(o, layout, networks), o.Tags), nil
}

func (st *state) resolveOrder(request *allocationRequest, role string) (o order, err error) {
	o = order{allocationRequest: request, role: role, project: valueOf(request.Projectid)}
	if len(request.Networks) == 0 {
		return o, errors.New("network ids cannot be empty")
	}
	if o.image, err = st.resolveImage(valueOf(request.Imageid)); err != nil {
		return o, err
	}
	if !slices.Contains(o.image.features, role) {
		return o, fmt.Errorf("given image is not usable for a %s, features: %s", role, strings.Join(o.image.features, ", "))
	}

	size, partition := valueOf(request.Sizeid), valueOf(request.Partitionid)
	if request.UUID != "" {
		m, err := lookUp(st.machines, "machine", request.UUID)
		if err != nil {
			return o, wrap("uuid given but no machine found with uuid:"+request.UUID+" err:", err)
		}
		size, partition = m.size, m.partition
	}
	if o.size, err = lookUp(st.sizes, "size", size); err != nil {
		return o, wrap("size:"+size+" not found err:", err)
	}
	if o.partition, err = lookUp(st.partitions, "partition", partition); err != nil {
		return o, wrap("partition:"+partition+" not found err:", err)
	}
	return o, cmp.Or(validateDNSServers(request.DNSServers), validateNTPServers(request.NtpServers))
}

func validateDNSServers(servers []*models.V1DNSServer) error {
	if len(servers) > maxDNSServers {
		return errors.New("please specify a maximum of three dns servers")
	}
	for _, server := range servers {
		ip := valueOf(valueOf(server).IP)
		if _, err := netip.ParseAddr(ip); err != nil {
			return fmt.Errorf("ip: {%s} for dns server not correct err: %w", ip, err)
		}
	}
	return nil
}

func validateNTPServers(servers []*models.V1NTPServer) error {
	if len(servers) > maxNTPServers {
		return errors.New("please specify a maximum of five ntp servers")
	}
	for _, server := range servers {
		if address := valueOf(valueOf(server).Address); !isIP(address) && !strfmt.IsHostname(address) {
			return fmt.Errorf("dns name: {%s} for ntp server not correct", address)
		}
	}
	return nil
}

func isIP(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func (o order) validate() error {
	if o.project == "" {
		return errors.New("project id must be specified")
	}
	for _, key := range o.SSHPubKeys {
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key)); err != nil {
			return fmt.Errorf("invalid public SSH key: %s error:%w", key, err)
		}
	}
	manual := filter(o.Networks, func(n *models.V1MachineAllocationNetwork) bool {
		return n != nil && n.Autoacquire != nil && !*n.Autoacquire
	})
	if len(manual) > len(o.Ips) {
		return errors.New("missing ip(s) for network(s) without automatic ip allocation")
	}
	return o.checkImageConstraint()
}

// checkImageConstraint also refuses every image without a patch level of an operating system that is constrained.
func (o order) checkImageConstraint() error {
	for _, id := range o.size.UnsupportedImages {
		switch unsupported, err := parseImageID(id); {
		case err != nil:
			return fmt.Errorf("versionconstraint %s is invalid %w", id, err)
		case unsupported.os != o.image.os:
		case o.image.version.Patch() == 0:
			return errors.New("no patch version given")
		case unsupported.version.Equal(o.image.version):
			return fmt.Errorf("given size:%s with image:%s-%s does violate image constraint:%s !=%s",
				o.size.ID, o.image.os, o.image.version, o.image.os, unsupported.version)
		}
	}
	return nil
}

// checkQuota counts only firewalls against the machine quota, as the real server does.
func (st *state) checkQuota(id string) error {
	project, err := st.lookUpProject(id)
	if err != nil {
		return err
	}
	firewalls := filter(sortedByID(st.machines), func(m *machine) bool { return m.belongsTo(id) && m.isFirewall() })
	if project.MachineQuota > 0 && len(firewalls) >= project.MachineQuota {
		return fmt.Errorf("project quota for machines reached max:%d", project.MachineQuota)
	}
	return nil
}

func (st *state) newAllocation(o order, layout string, networks []*models.V1MachineNetwork) *models.V1MachineAllocation {
	partition := st.partitionModel(o.partition)
	return &models.V1MachineAllocation{
		Allocationuuid: new(st.newID()),
		Created:        new(now()),
		Creator:        new(providerTenant),
		Name:           &o.Name,
		Description:    o.Description,
		Hostname:       new(cmp.Or(o.Hostname, "metal")),
		Project:        &o.project,
		Role:           &o.role,
		Image:          st.imageModel(o.image),
		Networks:       networks,
		SSHPubKeys:     listOf(o.SSHPubKeys),
		UserData:       o.UserData,
		DNSServers:     listOr(o.DNSServers, partition.DNSServers),
		NtpServers:     listOr(o.NtpServers, partition.NtpServers),
		FirewallRules:  o.FirewallRules,
		Reinstall:      new(false),
		// The real server never sets it, not even after the machine has phoned home.
		Succeeded:        new(false),
		Filesystemlayout: st.layoutModel(layout),
	}
}
