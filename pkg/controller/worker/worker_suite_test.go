package worker_test

import (
	"context"
	"testing"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/shootenv"
)

func TestWorker(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Worker controller")
}

var seed *shootenv.Seed

var _ = BeforeSuite(func(ctx SpecContext) { seed = shootenv.StartSeed(ctx) })

const (
	noMachine   = "no machine available"
	olderDebian = "12.0.20260601"
)

// testShoot calls the actuator as Gardener's reconciler does.
type testShoot struct{ *shootenv.Env }

func newShoot(ctx context.Context) testShoot {
	GinkgoHelper()
	return testShoot{seed.NewShoot(ctx)}
}

// newRunningShoot has its firewall and its two workers, and no calls of metal-api on record.
func newRunningShoot(ctx context.Context) testShoot {
	GinkgoHelper()
	s := newShoot(ctx)
	Expect(s.reconcile(ctx)).To(Succeed())
	s.Settle(ctx)
	s.Metal.ResetCalls()
	return s
}

// operation is a method of the actuator.
type operation func(*worker.Actuator, context.Context, logr.Logger, *extensionsv1alpha1.Worker, *extensionscontroller.Cluster) error

func (s testShoot) run(ctx context.Context, operate operation) error {
	GinkgoHelper()
	w, cluster := s.Resources(ctx)
	return operate(worker.NewActuator(s.Manager(), worker.Options{Config: s.ControllerConfiguration, Metal: s.Connector}), s.WithTurns(ctx), logr.Discard(), w, cluster)
}

func (s testShoot) reconcile(ctx context.Context) error {
	GinkgoHelper()
	return s.run(ctx, (*worker.Actuator).Reconcile)
}

func (s testShoot) restore(ctx context.Context) error {
	GinkgoHelper()
	return s.run(ctx, (*worker.Actuator).Restore)
}

// delete deletes the Shoot, and with it the Worker.
func (s testShoot) delete(ctx context.Context) error {
	GinkgoHelper()
	Expect(s.BeginDeletion(ctx)).To(Succeed())
	Expect(s.RequestWorkerDeletion(ctx)).To(Succeed())
	return s.run(ctx, (*worker.Actuator).Delete)
}

// move migrates the shoot, and prepares its restoration.
func (s testShoot) move(ctx context.Context) {
	GinkgoHelper()
	Expect(s.BeginMigration(ctx)).To(Succeed())
	Expect(s.run(ctx, (*worker.Actuator).Migrate)).To(Succeed())
	Expect(s.Changes()).To(BeEmpty())
	s.MoveToNextSeed(ctx)
}

func (s testShoot) deployment(ctx context.Context, pool string) *machinev1alpha1.MachineDeployment {
	GinkgoHelper()
	return kube.Read[machinev1alpha1.MachineDeployment](ctx, s.Seed, s.Namespace, s.Namespace+"-"+pool)
}

func (s testShoot) class(ctx context.Context, pool string) *machinev1alpha1.MachineClass {
	GinkgoHelper()
	return kube.Read[machinev1alpha1.MachineClass](ctx, s.Seed, s.Namespace, s.deployment(ctx, pool).Spec.Template.Spec.Class.Name)
}

// machine returns the first Machine that a pool has had.
func (s testShoot) machine(ctx context.Context, pool string) *machinev1alpha1.Machine {
	GinkgoHelper()
	return kube.Read[machinev1alpha1.Machine](ctx, s.Seed, s.Namespace, s.Namespace+"-"+pool+"-1")
}

// becomeNode gives a pool's Machine the status and the annotations of one that has joined.
func (s testShoot) becomeNode(ctx context.Context, pool string, state protection.State) {
	GinkgoHelper()
	volumes := "[]"
	if state == protection.Protected {
		volumes = `[{"name": "pv-1", "claim": "shop/database"}]`
	}
	machine := s.machine(ctx, pool)
	machine.Annotations = map[string]string{protection.AnnotationState: string(state), metalv1alpha1.GroupName + "/local-volumes": volumes}
	Expect(s.Client.Update(ctx, machine)).To(Succeed())
	machine.Status.CurrentStatus.Phase = machinev1alpha1.MachineRunning
	Expect(s.Client.Status().Update(ctx, machine)).To(Succeed())
}

func (s testShoot) machineControllerManagerReplicas(ctx context.Context) int32 {
	GinkgoHelper()
	return *kube.Read[appsv1.Deployment](ctx, s.Seed, s.Namespace, v1beta1constants.DeploymentNameMachineControllerManager).Spec.Replicas
}
