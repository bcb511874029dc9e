package worker_test

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsworker "github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// recordingDelegate notes which methods Gardener calls, and is its own factory.
type recordingDelegate struct{ calls []string }

func (d *recordingDelegate) note(method string) error {
	d.calls = append(d.calls, method)
	return nil
}

func (d *recordingDelegate) WorkerDelegate(context.Context, *extensionsv1alpha1.Worker, *extensionscontroller.Cluster) (genericactuator.WorkerDelegate, error) {
	return d, nil
}

func (d *recordingDelegate) GenerateMachineDeployments(context.Context) (extensionsworker.MachineDeployments, error) {
	return nil, d.note("GenerateMachineDeployments")
}

func (d *recordingDelegate) DeployMachineClasses(context.Context) error {
	return d.note("DeployMachineClasses")
}

func (d *recordingDelegate) UpdateMachineImagesStatus(context.Context) error {
	return d.note("UpdateMachineImagesStatus")
}

func (d *recordingDelegate) PreReconcileHook(context.Context) error {
	return d.note("PreReconcileHook")
}

func (d *recordingDelegate) PostReconcileHook(context.Context) error {
	return d.note("PostReconcileHook")
}

func (d *recordingDelegate) PreDeleteHook(context.Context) error {
	return d.note("PreDeleteHook")
}

func (d *recordingDelegate) PostDeleteHook(context.Context) error {
	return d.note("PostDeleteHook")
}

// emptyManager has no clients, so an actuator that uses one panics.
type emptyManager struct{ manager.Manager }

func (emptyManager) GetClient() client.Client    { return nil }
func (emptyManager) GetAPIReader() client.Reader { return nil }
func (emptyManager) GetScheme() *runtime.Scheme  { return nil }

// When one of these fails after an upgrade of Gardener, the actuator has to follow the change.
var _ = Describe("Gardener's generic actuator", func() {
	It("calls only those methods in a deletion that our delegate for deletions supports", func(ctx SpecContext) {
		s, delegate := newRunningShoot(ctx), &recordingDelegate{}
		w, cluster := s.Resources(ctx)

		Expect(genericactuator.NewActuator(s.Manager(), nil, delegate, nil).Delete(s.WithTurns(ctx), logr.Discard(), w, cluster)).To(Succeed())

		Expect(delegate.calls).To(HaveExactElements("PreDeleteHook", "DeployMachineClasses", "PostDeleteHook"))
	})

	It("does nothing in Migrate and ForceDelete, which we never call", func(ctx SpecContext) {
		generic := genericactuator.NewActuator(emptyManager{}, nil, nil, nil)
		Expect(generic.Migrate(ctx, logr.Discard(), nil, nil)).To(Succeed())
		Expect(generic.ForceDelete(ctx, logr.Discard(), nil, nil)).To(Succeed())
	})
})
