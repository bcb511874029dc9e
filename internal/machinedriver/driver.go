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
	"k8s.io/client-go/util/flowcontrol"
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
	// reported holds the names of the latest Machines whose allocation has had its event. That prevents repeated events. The
	// value is the server, if this process allocated it, which saves SyncLabels a read.
	reported *lru.Cache
	memory   memory
	queues   queues
	// labelRetries delays SyncLabels for the Machines on which it has failed.
	labelRetries *flowcontrol.Backoff
}

// Options are what the driver takes from the program that runs it.
type Options struct {
	// CreationTimeout is that of a Machine whose pool sets none.
	CreationTimeout time.Duration
	// Nodes reads the shoot's Nodes, once for each volume in a drain. It should be a cache.
	Nodes client.Reader
	// RefusalLifetime is how long metal-api's word that a size has no free server holds for all Machines of that size.
	RefusalLifetime time.Duration
	// TurnLimit is how long one allocation can hold up the next. Zero means defaultTurnLimit.
	TurnLimit time.Duration
	// LabelRetry is the first pause after a failure to update a server's tags.
	LabelRetry time.Duration
}

// reportedLimit exceeds the number of machines that a shoot creates at a time.
const reportedLimit = 1000

// New returns a driver that records its allocations as events on the Machines. The clients must not have a cache.
func New(connector *metal.Connector, recorder clientevents.EventRecorder, seed, shoot client.Client, options Options) *Driver {
	return &Driver{
		connector: connector, recorder: recorder, seed: seed, shoot: shoot, options: options, reported: lru.New(reportedLimit),
		labelRetries: flowcontrol.NewBackOff(options.LabelRetry, labelRetryGrowth*options.LabelRetry),
	}
}

// CreateMachine allocates a machine, unless an earlier attempt did and its reply was lost.
func (d *Driver) CreateMachine(ctx context.Context, request *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	class, err := d.open(ctx, request.MachineClass, request.Secret)
	if err != nil {
		return nil, err
	}
	object, endTurn, err := d.awaitTurn(ctx, class, request.Machine)
	if err != nil {
		return nil, err
	}
	defer endTurn()
	machine, found, err := class.find(ctx, object)
	if found {
		d.recordFound(object, machine)
	} else if err == nil {
		machine, err = d.allocate(ctx, class, object)
	}
	if err != nil {
		return nil, err
	}
	return &driver.CreateMachineResponse{ProviderID: machine.ProviderID(class.owner), NodeName: object.Name}, nil
}

func (d *Driver) allocate(ctx context.Context, class *class, object *machinev1alpha1.Machine) (metal.Machine, error) {
	workerRequest, err := class.workerRequest(object.Name)
	if err != nil {
		return metal.Machine{}, err
	}
	if err := d.ensureJoinTime(ctx, object, class.userData); err != nil {
		return metal.Machine{}, err
	}
	machine, err := class.api.AllocateWorker(ctx, class.owner, workerRequest)
	if err != nil {
		refusal := failure("allocating a machine of size "+class.spec.Size+" in partition "+class.spec.Partition, err)
		switch {
		case metal.Is(err, metal.Unavailable):
			d.memory.noteUnansweredAllocation()
		case metal.Is(err, metal.NoFreeMachine):
			d.queues.of(class).noteRefusal(refusal)
		}
		return metal.Machine{}, refusal
	}
	d.reported.Add(object.Name, machine)
	klog.FromContext(ctx).Info("Allocated machine", "machine", object.Name, "id", machine.ID)
	events.For(d.recorder, object).Record(events.MachineAllocated, machine.ID,
		"Allocated machine %s of size %s with image %s", machine.ID, class.spec.Size, class.spec.Image)
	return machine, nil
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
