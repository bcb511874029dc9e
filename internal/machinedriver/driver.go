// Package machinedriver allocates and frees worker machines for machine-controller-manager.
package machinedriver

import (
	"context"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	"k8s.io/apimachinery/pkg/util/sets"
	clientevents "k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// Driver implements machine-controller-manager's driver for metal-stack.
type Driver struct {
	connector *metal.Connector
	recorder  clientevents.EventRecorder
	seed      client.Client
	shoot     client.Client
	options   Options
	// reported holds the names of the latest Machines whose allocation has had its event. It only prevents repeated events.
	reported *lru.Cache
	memory   memory
}

// Options are what the driver takes from the program that runs it.
type Options struct {
	// CreationTimeout is that of a Machine whose pool sets none.
	CreationTimeout time.Duration
	// Nodes reads the shoot's Nodes, once for each volume in a drain. It should be a cache.
	Nodes client.Reader
}

// reportedLimit exceeds the number of machines that a shoot creates at a time.
const reportedLimit = 1000

// New returns a driver that records its allocations as events on the Machines. The clients must not have a cache.
func New(connector *metal.Connector, recorder clientevents.EventRecorder, seed, shoot client.Client, options Options) *Driver {
	return &Driver{connector: connector, recorder: recorder, seed: seed, shoot: shoot, options: options, reported: lru.New(reportedLimit)}
}

// CreateMachine allocates a machine, unless an earlier attempt did and its reply was lost.
func (d *Driver) CreateMachine(ctx context.Context, request *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	class, err := d.open(ctx, request.MachineClass, request.Secret)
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
		if err := d.ensureJoinTime(ctx, request.Machine, class.userData); err != nil {
			return nil, err
		}
		if machine, err = class.api.AllocateWorker(ctx, class.owner, workerRequest); err != nil {
			if metal.Is(err, metal.Unavailable) {
				d.memory.noteUnansweredAllocation()
			}
			return nil, failure("allocating a machine of size "+class.spec.Size+" in partition "+class.spec.Partition, err)
		}
		d.reported.Add(request.Machine.Name, nil)
		klog.FromContext(ctx).Info("Allocated machine", "machine", request.Machine.Name, "id", machine.ID)
		events.For(d.recorder, request.Machine).Record(events.MachineAllocated, machine.ID,
			"Allocated machine %s of size %s with image %s", machine.ID, class.spec.Size, class.spec.Image)
	}
	return &driver.CreateMachineResponse{ProviderID: machine.ProviderID(class.owner), NodeName: request.Machine.Name}, nil
}

// InitializeMachine has nothing to do: metal-api installs a machine as soon as it is allocated.
func (d *Driver) InitializeMachine(context.Context, *driver.InitializeMachineRequest) (*driver.InitializeMachineResponse, error) {
	return nil, status.Error(codes.Unimplemented, "metal-stack machines need no initialization")
}

// GetMachineStatus reports the Machine's machine, or the code NotFound.
func (d *Driver) GetMachineStatus(ctx context.Context, request *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	class, err := d.open(ctx, request.MachineClass, request.Secret)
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
	return &driver.GetMachineStatusResponse{ProviderID: machine.ProviderID(class.owner), NodeName: request.Machine.Name}, nil
}

// recordFound writes an event for an allocation that the Machine does not know yet, as after a lost reply. It does so once,
// although machine-controller-manager asks again after a stale read or a conflict.
func (d *Driver) recordFound(object *machinev1alpha1.Machine, machine metal.Machine) {
	if _, reported := d.reported.Get(object.Name); !reported && object.Spec.ProviderID == "" {
		d.reported.Add(object.Name, nil)
		events.For(d.recorder, object).Record(events.MachineFound, machine.ID, "Found machine %s, which an earlier attempt allocated", machine.ID)
	}
}

// DeleteMachine frees what is still allocated for the Machine.
func (d *Driver) DeleteMachine(ctx context.Context, request *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	class, err := d.open(ctx, request.MachineClass, request.Secret)
	if err != nil {
		return nil, err
	}
	// Orphan collection makes up a Machine for the server that it wants freed.
	if request.Machine.DeletionTimestamp == nil {
		return &driver.DeleteMachineResponse{}, d.freeOrphan(ctx, class, request.Machine)
	}
	return &driver.DeleteMachineResponse{}, d.freeAllOf(ctx, class, request)
}

// freeAllOf frees the machine that the provider ID names, whatever the search says, and any other that was allocated for the Machine.
func (d *Driver) freeAllOf(ctx context.Context, class *class, request *driver.DeleteMachineRequest) error {
	object := request.Machine
	machines, err := class.named(ctx, object.Name)
	if err != nil {
		return err
	}
	ids := sets.New[string]()
	for _, machine := range machines {
		ids.Insert(machine.ID)
	}
	if object.Spec.ProviderID != "" {
		ids.Insert(metal.MachineIDOf(object.Spec.ProviderID))
	}
	if len(ids) == 0 {
		if err := class.api.CheckInstallation(ctx, class.owner); err != nil {
			return failure("searching for machine "+object.Name, err)
		}
	}
	// machine-controller-manager retries soon after the code Aborted.
	if err := protection.CheckWipe(ctx, d.shoot, object, request.MachineClass); err != nil {
		return withCode(codes.Aborted, "keeping the server of "+object.Name+": "+err.Error())
	}
	for _, id := range sets.List(ids) {
		if err := d.free(ctx, class, object, id); err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) free(ctx context.Context, class *class, object *machinev1alpha1.Machine, id string) error {
	freed, err := class.api.FreeWorker(ctx, class.owner, id, object.Name)
	if err != nil {
		return failure("freeing machine "+id, err)
	}
	if freed {
		klog.FromContext(ctx).Info("Freed machine", "machine", object.Name, "id", id)
		events.For(d.recorder, object).Record(events.MachineFreed, id, "Freed machine %s", id)
	}
	return nil
}
