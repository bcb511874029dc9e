package metalsim

import (
	"net/http"

	"github.com/metal-stack/metal-go/api/models"
)

func (st *state) listSizes() []*models.V1SizeResponse {
	return convert(shuffled(st, sortedByID(st.sizes)), st.sizeModel)
}

func (st *state) findSize(id string) (*models.V1SizeResponse, error) {
	size, err := lookUp(st.sizes, "size", id)
	if err != nil {
		return nil, err
	}
	return st.sizeModel(size), nil
}

func (st *state) sizeModel(size Size) *models.V1SizeResponse {
	constraints := size.Constraints
	if constraints == nil {
		constraints = []Constraint{
			{Type: models.V1SizeConstraintTypeCores, Min: int64(size.Cores), Max: int64(size.Cores)},
			{Type: models.V1SizeConstraintTypeMemory, Min: size.MemoryBytes, Max: size.MemoryBytes},
			{Type: models.V1SizeConstraintTypeStorage, Min: size.StorageBytes, Max: size.StorageBytes},
		}
	}
	return &models.V1SizeResponse{
		ID:      &size.ID,
		Name:    size.ID,
		Labels:  map[string]string{},
		Created: st.started,
		Changed: st.started,
		Constraints: convert(constraints, func(c Constraint) *models.V1SizeConstraint {
			return &models.V1SizeConstraint{Type: &c.Type, Identifier: c.Identifier, Min: c.Min, Max: c.Max}
		}),
	}
}

func (st *state) listPartitions() []*models.V1PartitionResponse {
	return convert(shuffled(st, sortedByID(st.partitions)), st.partitionModel)
}

func (st *state) findPartition(id string) (*models.V1PartitionResponse, error) {
	partition, err := lookUp(st.partitions, "partition", id)
	if err != nil {
		return nil, err
	}
	return st.partitionModel(partition), nil
}

func (st *state) partitionModel(p Partition) *models.V1PartitionResponse {
	return &models.V1PartitionResponse{
		ID:         &p.ID,
		Name:       p.ID,
		Bootconfig: &models.V1PartitionBootConfiguration{},
		DNSServers: convert(p.DNSServers, func(ip string) *models.V1DNSServer { return &models.V1DNSServer{IP: &ip} }),
		NtpServers: convert(p.NTPServers, func(host string) *models.V1NTPServer { return &models.V1NTPServer{Address: &host} }),
		Created:    st.started,
		Changed:    st.started,
	}
}

// lookUpProject fails in the words of masterdata-api, which keeps the projects.
func (st *state) lookUpProject(id string) (Project, error) {
	project, known := st.projects[id]
	if !known {
		return project, failure(http.StatusNotFound, "rpc error: code = NotFound desc = project with id:%s not found sql: no rows in result set", id)
	}
	return project, nil
}

func (st *state) findProject(id string) (*models.V1ProjectResponse, error) {
	project, err := st.lookUpProject(id)
	if err != nil {
		return nil, err
	}
	machines := filter(sortedByID(st.machines), func(m *machine) bool { return m.belongsTo(id) })
	ips := filter(st.sortedIPs(), func(ip *ipAddress) bool { return ip.project == id })
	return &models.V1ProjectResponse{
		Meta: &models.V1Meta{
			ID: id, Kind: "Project", Apiversion: "v1", Labels: []string{}, CreatedTime: st.started, UpdatedTime: st.started,
		},
		Name:     id,
		TenantID: providerTenant,
		Quotas: &models.V1QuotaSet{
			Machine: &models.V1Quota{Quota: int32(project.MachineQuota), Used: int32(len(machines))},
			IP:      &models.V1Quota{Used: int32(len(ips))},
		},
	}, nil
}
