package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/metal-stack/metal-go/api/models"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

const (
	nodes = 5
	// otherImageVersion is offered by the example's CloudProfile beside the version of its first pool.
	otherImageVersion = "12.0.20260601"
	// slack is the time for each node, beyond the hardware's, after which the roll counts as stuck.
	slack = 15 * time.Minute
)

type hardwareTimes struct{ wipe, install time.Duration }

// measure creates the example shoot with one pool on fast hardware, slows the hardware down, and changes the pool's image.
func measure(ctx context.Context, dir string, speed hardwareTimes) (result, error) {
	manifests, err := sandbox.LoadManifests("example/cloudprofile.yaml", "example/credentials.yaml", "example/controller-config.yaml", "example/shoot.yaml")
	if err != nil {
		return result{}, err
	}
	pool := manifests.Shoot.Spec.Provider.Workers[0]
	pool.Minimum, pool.Maximum, pool.MaxSurge, pool.MaxUnavailable = nodes, nodes, new(intstr.FromInt32(1)), new(intstr.FromInt32(0))
	pool.MachineControllerManagerSettings = &gardencorev1beta1.MachineControllerManagerSettings{
		MachineCreationTimeout: &metav1.Duration{Duration: speed.install + slack},
	}
	manifests.Shoot.Spec.Provider.Workers = []gardencorev1beta1.Worker{pool}

	landscape, err := sandbox.Start(ctx, sandbox.Options{
		Dir: dir, Config: manifests.ControllerConfiguration, Progress: os.Stderr, StepTimeout: nodes * (speed.wipe + speed.install + slack),
		Limits: hardware.Limits{FreeServers: new(1)}, KeepDeletionPauses: true,
	})
	if err != nil {
		return result{}, err
	}
	defer landscape.Stop()
	if err := landscape.Stock(manifests); err != nil {
		return result{}, err
	}
	shoot, err := landscape.NewShoot(ctx, manifests)
	if err != nil {
		return result{}, err
	}
	if err := shoot.Reconcile(ctx); err != nil {
		return result{}, fmt.Errorf("creating the shoot: %w", err)
	}

	landscape.Metal.SetReclaimTime(speed.wipe)
	landscape.Metal.SetProvisioningTime(speed.install)
	landscape.Metal.ResetCalls()
	shoot.Update(func(shoot *gardencorev1beta1.Shoot) {
		shoot.Spec.Provider.Workers[0].Machine.Image.Version = new(otherImageVersion)
	})
	measured := result{hardwareTimes: speed, start: time.Now()}
	if err := shoot.Reconcile(ctx); err != nil {
		return result{}, fmt.Errorf("rolling the pool: %w", err)
	}
	measured.end = time.Now()
	return measured, measured.read(landscape.Metal)
}

// read fails unless the roll has replaced each node exactly once.
func (r *result) read(metal *metalsim.Simulator) error {
	for _, server := range metal.Machines() {
		if created := time.Time(*server.Allocation.Created); *server.Allocation.Role == models.V1MachineAllocationRoleMachine && created.After(r.start) {
			r.allocations = append(r.allocations, created)
		}
	}
	slices.SortFunc(r.allocations, time.Time.Compare)
	for _, call := range metal.Calls() {
		if call.Operation == metalsim.AllocateMachine && call.Status != http.StatusOK {
			r.refusals++
		}
	}
	if freed := metal.Count(metalsim.FreeMachine); len(r.allocations) != nodes || freed != nodes {
		return fmt.Errorf("the roll of %d nodes has freed %d servers, and left %d new ones", nodes, freed, len(r.allocations))
	}
	return nil
}
