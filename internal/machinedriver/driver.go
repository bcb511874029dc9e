// Package machinedriver allocates and frees worker machines for machine-controller-manager.
package machinedriver

import (
	"context"
	"slices"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/utils/lru"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/journal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// Driver implements machine-controller-manager's driver for metal-stack.
type Driver struct {
	connector *metal.Connector
	recorder  events.EventRecorder
	// announced has the names of the latest Machines whose allocation has its event. It decides nothing else.
	announced *lru.Cache
}

// announcedKept is more than the machines that a shoot creates at a time.
const announcedKept = 1000

var _ driver.Driver = &Driver{}

// New returns a driver that records its allocations as events on the Machines.
func New(connector *metal.Connector, recorder events.EventRecorder) *Driver {
	return &Driver{connector: connector, recorder: recorder, announced: lru.New(announcedKept)}
}

// CreateMachine allocates a machine, unless an earlier attempt did and its reply was lost.
func (d *Driver) CreateMachine(ctx context.Context, request *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	class, err := d.open(request.MachineClass, request.Secret)
	if err != nil {
		return nil, err
	}
	machine, found, err := class.find(ctx, request.Machine)
	if err != nil {
		return nil, err
	}
	if found {
		d.recordFound(request.Machine, machine)
	} else {
		workerRequest, err := class.workerRequest(request.Machine.Name)
		if err != nil {
			return nil, err
		}
		if machine, err = class.api.AllocateWorker(ctx, class.cluster, workerRequest); err != nil {
			return nil, failure("allocating a machine of size "+class.spec.Size+" in partition "+class.spec.Partition, err)
		}
		d.announced.Add(request.Machine.Name, nil)
		klog.FromContext(ctx).Info("Allocated machine", "machine", request.Machine.Name, "id", machine.ID)
		journal.For(d.recorder, request.Machine).Record(journal.MachineAllocated, machine.ID,
			"Allocated machine %s of size %s with image %s", machine.ID, class.spec.Size, class.spec.Image)
	}
	return &driver.CreateMachineResponse{ProviderID: class.providerID(machine), NodeName: request.Machine.Name}, nil
}

// InitializeMachine has nothing to do: metal-api installs a machine as soon as it is allocated.
func (d *Driver) InitializeMachine(context.Context, *driver.InitializeMachineRequest) (*driver.InitializeMachineResponse, error) {
	return nil, status.Error(codes.Unimplemented, "metal-stack machines need no initialization")
}

// GetMachineStatus reports the Machine's machine, or the code NotFound.
func (d *Driver) GetMachineStatus(ctx context.Context, request *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	class, err := d.open(request.MachineClass, request.Secret)
	if err != nil {
		return nil, err
	}
	machine, found, err := class.find(ctx, request.Machine)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, status.Error(codes.NotFound, "no machine is allocated for "+request.Machine.Name)
	}
	d.recordFound(request.Machine, machine)
	return &driver.GetMachineStatusResponse{ProviderID: class.providerID(machine), NodeName: request.Machine.Name}, nil
}

// recordFound tells of an allocation that the Machine does not know yet, as after a lost reply. The manager asks
// again with the same Machine when its cache is stale or its update met a conflict.
func (d *Driver) recordFound(object *machinev1alpha1.Machine, machine metal.Machine) {
	if _, announced := d.announced.Get(object.Name); !announced && object.Spec.ProviderID == "" {
		d.announced.Add(object.Name, nil)
		journal.For(d.recorder, object).Record(journal.MachineFound, machine.ID, "Found machine %s, which an earlier attempt allocated", machine.ID)
	}
}

// DeleteMachine frees what is still allocated for the Machine.
func (d *Driver) DeleteMachine(ctx context.Context, request *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	class, err := d.open(request.MachineClass, request.Secret)
	if err != nil {
		return nil, err
	}
	machines, err := class.named(ctx, request.Machine.Name)
	if err != nil {
		return nil, err
	}
	// A Machine in deletion takes along every allocation that was made for it. Orphan collection, however, asks for
	// one surplus allocation, whose namesake is a running node.
	if request.Machine.DeletionTimestamp == nil {
		machines = matchingProviderID(machines, request.Machine)
	}
	for _, machine := range machines {
		freed, err := class.api.FreeWorker(ctx, class.cluster, machine.ID, request.Machine.Name)
		if err != nil {
			return nil, failure("freeing machine "+machine.ID, err)
		}
		if freed {
			klog.FromContext(ctx).Info("Freed machine", "machine", request.Machine.Name, "id", machine.ID)
			journal.For(d.recorder, request.Machine).Record(journal.MachineFreed, machine.ID, "Freed machine %s", machine.ID)
		}
	}
	return &driver.DeleteMachineResponse{}, nil
}

// ListMachines returns the cluster's worker machines. machine-controller-manager frees those without a Machine.
func (d *Driver) ListMachines(ctx context.Context, request *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	class, err := d.open(request.MachineClass, request.Secret)
	if err != nil {
		return nil, err
	}
	machines, err := class.api.Workers(ctx, class.cluster)
	if err != nil {
		return nil, failure("listing the cluster's machines", err)
	}
	nameByProviderID := map[string]string{}
	for _, machine := range machines {
		nameByProviderID[class.providerID(machine)] = machine.Name
	}
	return &driver.ListMachinesResponse{MachineList: nameByProviderID}, nil
}

// GetVolumeIDs names the network volumes whose detachment a drain waits for. Local volumes are never detached.
func (d *Driver) GetVolumeIDs(_ context.Context, request *driver.GetVolumeIDsRequest) (*driver.GetVolumeIDsResponse, error) {
	response := &driver.GetVolumeIDsResponse{}
	for _, volume := range request.PVSpecs {
		if volume != nil && volume.CSI != nil && volume.CSI.Driver == durosv1.CSIDriver {
			response.VolumeIDs = append(response.VolumeIDs, volume.CSI.VolumeHandle)
		}
	}
	return response, nil
}

// matchingProviderID keeps the machine that the Machine's provider ID names, or all of them while it has none.
func matchingProviderID(machines []metal.Machine, object *machinev1alpha1.Machine) []metal.Machine {
	return slices.DeleteFunc(machines, func(machine metal.Machine) bool {
		return object.Spec.ProviderID != "" && machine.ID != machineIDOf(object.Spec.ProviderID)
	})
}
