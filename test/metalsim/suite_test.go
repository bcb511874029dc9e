package metalsim_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	metalgo "github.com/metal-stack/metal-go"
	"github.com/metal-stack/metal-go/api/client/firewall"
	"github.com/metal-stack/metal-go/api/client/ip"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/client/network"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/metal-lib/httperrors"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func TestMetalsim(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "metal-api simulator")
}

const (
	partitionID   = "fra"
	dualStackID   = "muc"
	projectID     = "ours"
	otherProject  = "theirs"
	sizeID        = "c1"
	machineImage  = "ubuntu-24.4.20250101"
	firewallImage = "firewall-ubuntu-3.0.20250101"
	internet      = "internet"
	adminToken    = "admin-token"
	poolSize      = 6
	sshKey        = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

	// never keeps background jobs waiting until a test runs them.
	never = time.Hour
)

// lab is a simulator with shorthands for calling it through metal-go.
type lab struct {
	*metalsim.Simulator
	api metalgo.Client
}

func emptyLab(options metalsim.Options) lab {
	GinkgoHelper()
	simulator, err := metalsim.Start(options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(simulator.Close)
	simulator.AddToken(adminToken, metalsim.RoleAdmin)
	return lab{simulator, simulator.Client()}
}

func stockedLab() lab {
	GinkgoHelper()
	return stockedLabWith(metalsim.Options{IPReleaseDelay: never, ProvisioningTime: never})
}

func stockedLabWith(options metalsim.Options) lab {
	GinkgoHelper()
	l := emptyLab(options)
	l.AddProject(metalsim.Project{ID: projectID})
	l.AddProject(metalsim.Project{ID: otherProject})
	l.AddSize(metalsim.Size{ID: sizeID})
	Expect(errors.Join(
		l.AddPartition(metalsim.Partition{ID: partitionID, DNSServers: []string{"192.0.2.53"}, NTPServers: []string{"ntp.example.com"}}),
		l.AddPartition(metalsim.Partition{ID: dualStackID, IPv6Prefix: "2001:db8::/48"}),
		l.AddImage(metalsim.Image{ID: machineImage}),
		l.AddImage(metalsim.Image{ID: firewallImage, Features: []string{metalsim.FeatureFirewall}}),
		l.AddNetwork(metalsim.Network{ID: internet, Prefixes: []string{"203.0.113.0/24"}, DestinationPrefixes: []string{"0.0.0.0/0"}, NAT: true}),
		l.AddMachines(partitionID, sizeID, poolSize),
	)).To(Succeed())
	return l
}

func payload[Model any](response interface{ GetPayload() Model }, err error) (none Model, _ error) {
	if err != nil {
		return none, err
	}
	return response.GetPayload(), nil
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func errorOf[T any](_ T, err error) error {
	return err
}

// beRefused matches the typed error that metal-go makes of an error envelope.
func beRefused(status int, message string) types.GomegaMatcher {
	type typedError interface {
		error
		Code() int
		GetPayload() *httperrors.HTTPErrorResponse
	}
	return WithTransform(func(err error) (*httperrors.HTTPErrorResponse, error) {
		typed, ok := errors.AsType[typedError](err)
		if !ok || typed.Code() != typed.GetPayload().StatusCode {
			return nil, errors.Join(errors.New("expected an error envelope with the reply's status"), err)
		}
		return typed.GetPayload(), nil
	}, And(HaveField("StatusCode", status), HaveField("Message", ContainSubstring(message))))
}

func haveID(id string) types.GomegaMatcher {
	return HaveField("ID", HaveValue(Equal(id)))
}

type rawReply struct {
	Status            int
	ContentType, Body string
}

func send(method, url, body string, headers map[string]string) rawReply {
	GinkgoHelper()
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer func() { Expect(response.Body.Close()).To(Succeed()) }()
	return rawReply{response.StatusCode, response.Header.Get("Content-Type"), string(must(io.ReadAll(response.Body)))}
}

func bearer(token string) map[string]string {
	return map[string]string{"Authorization": "Bearer " + token}
}

func (l lab) raw(method, path, body string) rawReply {
	GinkgoHelper()
	return send(method, l.URL()+path, body, bearer(adminToken))
}

func (l lab) allocateNetwork(request models.V1NetworkAllocateRequest) (*models.V1NetworkResponse, error) {
	return payload(l.api.Network().AllocateNetwork(network.NewAllocateNetworkParams().WithBody(&request), nil))
}

func (l lab) privateNetwork(partition string) *models.V1NetworkResponse {
	GinkgoHelper()
	return must(l.allocateNetwork(models.V1NetworkAllocateRequest{Projectid: projectID, Partitionid: partition}))
}

func (l lab) getNetwork(id string) (*models.V1NetworkResponse, error) {
	return payload(l.api.Network().FindNetwork(network.NewFindNetworkParams().WithID(id), nil))
}

func (l lab) listNetworks() ([]*models.V1NetworkResponse, error) {
	return payload(l.api.Network().ListNetworks(network.NewListNetworksParams(), nil))
}

func (l lab) findNetworks(query models.V1NetworkFindRequest) ([]*models.V1NetworkResponse, error) {
	return payload(l.api.Network().FindNetworks(network.NewFindNetworksParams().WithBody(&query), nil))
}

func (l lab) freeNetwork(id string) error {
	return errorOf(l.api.Network().FreeNetwork(network.NewFreeNetworkParams().WithID(id), nil))
}

func ipIn(networkID string) models.V1IPAllocateRequest {
	return models.V1IPAllocateRequest{Networkid: &networkID, Projectid: new(projectID)}
}

func (l lab) allocateIP(request models.V1IPAllocateRequest) (*models.V1IPResponse, error) {
	return payload(l.api.IP().AllocateIP(ip.NewAllocateIPParams().WithBody(&request), nil))
}

func (l lab) allocateSpecificIP(address string, request models.V1IPAllocateRequest) (*models.V1IPResponse, error) {
	return payload(l.api.IP().AllocateSpecificIP(ip.NewAllocateSpecificIPParams().WithIP(address).WithBody(&request), nil))
}

func (l lab) getIP(address string) (*models.V1IPResponse, error) {
	return payload(l.api.IP().FindIP(ip.NewFindIPParams().WithID(address), nil))
}

func (l lab) findIPs(query models.V1IPFindRequest) ([]*models.V1IPResponse, error) {
	return payload(l.api.IP().FindIPs(ip.NewFindIPsParams().WithBody(&query), nil))
}

func (l lab) updateIP(request models.V1IPUpdateRequest) (*models.V1IPResponse, error) {
	return payload(l.api.IP().UpdateIP(ip.NewUpdateIPParams().WithBody(&request), nil))
}

func (l lab) freeIP(address string) error {
	return errorOf(l.api.IP().FreeIP(ip.NewFreeIPParams().WithID(address), nil))
}

func networksNamed(ids ...string) (networks []*models.V1MachineAllocationNetwork) {
	for _, id := range ids {
		networks = append(networks, &models.V1MachineAllocationNetwork{Networkid: &id})
	}
	return networks
}

func machineIn(networkIDs ...string) models.V1MachineAllocateRequest {
	return models.V1MachineAllocateRequest{
		Name: "worker", Projectid: new(projectID), Partitionid: new(partitionID), Sizeid: new(sizeID),
		Imageid: new("ubuntu-24.4"), Networks: networksNamed(networkIDs...),
	}
}

func firewallIn(networkIDs ...string) models.V1FirewallCreateRequest {
	return models.V1FirewallCreateRequest{
		Name: "firewall", Projectid: new(projectID), Partitionid: new(partitionID), Sizeid: new(sizeID),
		Imageid: new("firewall-ubuntu-3.0"), Networks: networksNamed(networkIDs...),
	}
}

func (l lab) allocateMachine(request models.V1MachineAllocateRequest) (*models.V1MachineResponse, error) {
	return payload(l.api.Machine().AllocateMachine(machine.NewAllocateMachineParams().WithBody(&request), nil))
}

func (l lab) allocateFirewall(request models.V1FirewallCreateRequest) (*models.V1FirewallResponse, error) {
	return payload(l.api.Firewall().AllocateFirewall(firewall.NewAllocateFirewallParams().WithBody(&request), nil))
}

func (l lab) getMachine(id string) (*models.V1MachineResponse, error) {
	return payload(l.api.Machine().FindMachine(machine.NewFindMachineParams().WithID(id), nil))
}

func (l lab) getFirewall(id string) (*models.V1FirewallResponse, error) {
	return payload(l.api.Firewall().FindFirewall(firewall.NewFindFirewallParams().WithID(id), nil))
}

func (l lab) findMachines(query models.V1MachineFindRequest) ([]*models.V1MachineResponse, error) {
	return payload(l.api.Machine().FindMachines(machine.NewFindMachinesParams().WithBody(&query), nil))
}

func (l lab) updateMachine(request models.V1MachineUpdateRequest) (*models.V1MachineResponse, error) {
	return payload(l.api.Machine().UpdateMachine(machine.NewUpdateMachineParams().WithBody(&request), nil))
}

func (l lab) freeMachine(id string) (*models.V1MachineResponse, error) {
	return payload(l.api.Machine().FreeMachine(machine.NewFreeMachineParams().WithID(id), nil))
}
