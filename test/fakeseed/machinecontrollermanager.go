package fakeseed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

const (
	// MachineFinalizer is the finalizer of machine-controller-manager.
	MachineFinalizer = "machine.sapcloud.io/machine-controller-manager"
	// labelDeployment ties sets and Machines to their deployment. Gardener accepts it in place of an owner.
	labelDeployment = "name"
)

// machineControllerManager fakes that program. It calls a real driver, if it has one.
type machineControllerManager struct {
	client client.Client
	driver driver.Driver
	names  Names

	// running and failed replace the Machines' status, which would cost a write for each change. The keys are names.
	running map[string]bool
	failed  map[string]error
	// collectionDue stays set until the driver has listed its servers.
	collectionDue bool
}

// classAccess is what every call of the driver needs.
type classAccess struct {
	class  *machinev1alpha1.MachineClass
	secret *corev1.Secret
}

func (m *machineControllerManager) turn(ctx context.Context) error {
	own := &appsv1.Deployment{}
	if err := m.client.Get(ctx, client.ObjectKey{Name: v1beta1constants.DeploymentNameMachineControllerManager}, own); err != nil || *own.Spec.Replicas == 0 {
		return client.IgnoreNotFound(err)
	}
	classes, classesErr := List[*machinev1alpha1.MachineClass](ctx, m.client, &machinev1alpha1.MachineClassList{})
	deployments, deploymentsErr := List[*machinev1alpha1.MachineDeployment](ctx, m.client, &machinev1alpha1.MachineDeploymentList{})
	sets, setsErr := List[*machinev1alpha1.MachineSet](ctx, m.client, &machinev1alpha1.MachineSetList{})
	machines, machinesErr := List[*machinev1alpha1.Machine](ctx, m.client, &machinev1alpha1.MachineList{})
	if err := errors.Join(classesErr, deploymentsErr, setsErr, machinesErr); err != nil {
		return err
	}

	return errors.Join(
		m.collectOrphans(ctx, classes, machines),
		lists.Each(machines, func(machine *machinev1alpha1.Machine) error { return m.reconcileMachine(ctx, machine, classes) }),
		lists.Each(deployments, func(d *machinev1alpha1.MachineDeployment) error {
			return m.reconcileDeployment(ctx, d, partOf(d, sets), partOf(d, machines))
		}),
		lists.Each(classes, func(class *machinev1alpha1.MachineClass) error {
			return m.reconcileClass(ctx, class, classes, machines)
		}),
	)
}

func partOf[Object client.Object](deployment *machinev1alpha1.MachineDeployment, objects []Object) []Object {
	return lists.Where(objects, func(object Object) bool { return object.GetLabels()[labelDeployment] == deployment.Name })
}

func ofClass(name string, machines []*machinev1alpha1.Machine) []*machinev1alpha1.Machine {
	return lists.Where(machines, func(machine *machinev1alpha1.Machine) bool { return machine.Spec.Class.Name == name })
}

// secretsOf returns the class's own secret and the credentials.
func (m *machineControllerManager) secretsOf(ctx context.Context, class *machinev1alpha1.MachineClass) (own, credentials *corev1.Secret, err error) {
	own, credentials = &corev1.Secret{}, &corev1.Secret{}
	return own, credentials, errors.Join(
		m.client.Get(ctx, client.ObjectKey{Name: class.SecretRef.Name}, own),
		m.client.Get(ctx, client.ObjectKey{Name: class.CredentialsSecretRef.Name}, credentials),
	)
}

func (m *machineControllerManager) accessTo(ctx context.Context, name string, classes []*machinev1alpha1.MachineClass) (classAccess, error) {
	i := slices.IndexFunc(classes, func(class *machinev1alpha1.MachineClass) bool { return class.Name == name })
	if i < 0 {
		return classAccess{}, fmt.Errorf("MachineClass %s is gone before its machines", name)
	}
	own, credentials, err := m.secretsOf(ctx, classes[i])
	if err != nil {
		return classAccess{}, err
	}
	maps.Copy(own.Data, credentials.Data)
	return classAccess{class: classes[i], secret: own}, nil
}

func (m *machineControllerManager) reconcileClass(ctx context.Context, class *machinev1alpha1.MachineClass, all []*machinev1alpha1.MachineClass, machines []*machinev1alpha1.Machine) error {
	isNew, isDone := len(class.Finalizers) == 0, isDeleted(class) && len(ofClass(class.Name, machines)) == 0
	if !isNew && !isDone {
		return nil
	}
	own, credentials, err := m.secretsOf(ctx, class)
	if err != nil {
		return err
	}
	if isNew {
		return lists.Each([]client.Object{class, own, credentials}, func(object client.Object) error { return addFinalizer(ctx, m.client, object, MachineFinalizer) })
	}
	released := []client.Object{class, own}
	if !slices.ContainsFunc(all, func(other *machinev1alpha1.MachineClass) bool { return other != class && len(other.Finalizers) > 0 }) {
		released = append(released, credentials)
	}
	return lists.Each(released, func(object client.Object) error { return removeFinalizer(ctx, m.client, object, MachineFinalizer) })
}

// collectOrphans frees what the driver lists and no Machine claims.
func (m *machineControllerManager) collectOrphans(ctx context.Context, classes []*machinev1alpha1.MachineClass, machines []*machinev1alpha1.Machine) error {
	if m.driver == nil || !m.collectionDue || len(classes) == 0 {
		return nil
	}
	access, err := m.accessTo(ctx, classes[0].Name, classes)
	if err != nil {
		return err
	}
	listed, err := m.driver.ListMachines(ctx, &driver.ListMachinesRequest{MachineClass: access.class, Secret: access.secret})
	if m.collectionDue = err != nil; m.collectionDue {
		return nil
	}
	return lists.Each(slices.Sorted(maps.Keys(listed.MachineList)), func(providerID string) error {
		orphan := &machinev1alpha1.Machine{ObjectMeta: metav1.ObjectMeta{Name: listed.MachineList[providerID]}, Spec: machinev1alpha1.MachineSpec{ProviderID: providerID}}
		if slices.ContainsFunc(machines, func(machine *machinev1alpha1.Machine) bool {
			return machine.Name == orphan.Name && (machine.Spec.ProviderID == providerID || machine.Spec.ProviderID == "")
		}) {
			return nil
		}
		_, err := m.driver.DeleteMachine(ctx, &driver.DeleteMachineRequest{Machine: orphan, MachineClass: access.class, Secret: access.secret})
		return err
	})
}

// reconcileMachine keeps the driver's errors for the deployment's status, and tries again in the next turn.
func (m *machineControllerManager) reconcileMachine(ctx context.Context, machine *machinev1alpha1.Machine, classes []*machinev1alpha1.MachineClass) error {
	if m.running[machine.Name] && !isDeleted(machine) {
		return nil
	}
	if m.driver == nil {
		return m.reconcileMachineWithoutServer(ctx, machine)
	}
	access, err := m.accessTo(ctx, machine.Spec.Class.Name, classes)
	if err != nil {
		return err
	}
	if isDeleted(machine) {
		_, m.failed[machine.Name] = m.driver.DeleteMachine(ctx, &driver.DeleteMachineRequest{Machine: machine, MachineClass: access.class, Secret: access.secret})
		if m.failed[machine.Name] != nil {
			return nil //nolint:nilerr // reported in the status
		}
		return removeFinalizer(ctx, m.client, machine, MachineFinalizer)
	}

	var providerID string
	if providerID, m.failed[machine.Name] = m.ensureServer(ctx, machine, access); m.failed[machine.Name] != nil {
		return nil //nolint:nilerr // reported in the status
	}
	m.running[machine.Name] = true
	machine.Spec.ProviderID, machine.Finalizers = providerID, []string{MachineFinalizer}
	return m.client.Update(ctx, machine)
}

func (m *machineControllerManager) reconcileMachineWithoutServer(ctx context.Context, machine *machinev1alpha1.Machine) error {
	if isDeleted(machine) {
		return removeFinalizer(ctx, m.client, machine, MachineFinalizer)
	}
	m.running[machine.Name] = true
	machine.Status.CurrentStatus.Phase = machinev1alpha1.MachineRunning
	return m.client.Status().Update(ctx, machine)
}

// ensureServer is stricter than the real program, which does not ask for a creation once the status has shown a machine.
// Here each of the two calls must be safe by itself.
func (m *machineControllerManager) ensureServer(ctx context.Context, machine *machinev1alpha1.Machine, access classAccess) (providerID string, err error) {
	found, err := m.driver.GetMachineStatus(ctx, &driver.GetMachineStatusRequest{Machine: machine, MachineClass: access.class, Secret: access.secret})
	if failure, _ := status.FromError(err); err != nil && failure.Code() != codes.NotFound {
		return "", err
	}
	if err == nil && machine.Spec.ProviderID != "" {
		return found.ProviderID, nil
	}
	// The driver writes to a Machine that has waited, and no outcome here may depend on the clock.
	young := machine.DeepCopy()
	young.CreationTimestamp = metav1.Now()
	created, err := m.driver.CreateMachine(ctx, &driver.CreateMachineRequest{Machine: young, MachineClass: access.class, Secret: access.secret})
	if err != nil {
		return "", err
	}
	return created.ProviderID, nil
}

// reconcileDeployment adds the Machines that are missing, and removes the others once those run.
func (m *machineControllerManager) reconcileDeployment(ctx context.Context, deployment *machinev1alpha1.MachineDeployment, sets []*machinev1alpha1.MachineSet, machines []*machinev1alpha1.Machine) error {
	if isDeleted(deployment) && len(machines) == 0 {
		return errors.Join(deleteAll(ctx, m.client, sets), removeFinalizer(ctx, m.client, deployment, MachineFinalizer))
	}
	if isDeleted(deployment) {
		return errors.Join(deleteAll(ctx, m.client, machines), m.updateStatus(ctx, deployment, machines, nil))
	}
	template, replicas := deployment.Spec.Template, int(deployment.Spec.Replicas)
	class := template.Spec.Class.Name
	oldSets := lists.Where(sets, func(set *machinev1alpha1.MachineSet) bool { return set.Spec.Template.Spec.Class.Name != class })
	errs := []error{addFinalizer(ctx, m.client, deployment, MachineFinalizer)}
	if len(oldSets) == len(sets) {
		errs = append(errs, m.client.Create(ctx, &machinev1alpha1.MachineSet{
			ObjectMeta: metav1.ObjectMeta{Name: class, Labels: template.Labels}, Spec: machinev1alpha1.MachineSetSpec{Template: template},
		}))
	}

	current := ofClass(class, machines)
	for range replicas - len(current) {
		errs = append(errs, m.client.Create(ctx, &machinev1alpha1.Machine{
			ObjectMeta: metav1.ObjectMeta{Name: m.names.next(deployment.Name), Labels: template.Labels, Finalizers: []string{MachineFinalizer}}, Spec: template.Spec,
		}))
	}
	available := lists.Where(current, func(machine *machinev1alpha1.Machine) bool { return m.running[machine.Name] })
	if len(available) >= replicas {
		available = available[:replicas]
		errs = append(errs, deleteAll(ctx, m.client, lists.Where(machines, func(machine *machinev1alpha1.Machine) bool { return !slices.Contains(available, machine) })))
	}
	if len(current) == len(machines) {
		errs = append(errs, deleteAll(ctx, m.client, oldSets))
	}
	return errors.Join(append(errs, m.updateStatus(ctx, deployment, machines, available))...)
}

func (m *machineControllerManager) updateStatus(ctx context.Context, deployment *machinev1alpha1.MachineDeployment, machines, available []*machinev1alpha1.Machine) error {
	now := machinev1alpha1.MachineDeploymentStatus{
		ObservedGeneration:  deployment.Generation,
		Replicas:            int32(len(machines)),
		UpdatedReplicas:     int32(len(available)),
		ReadyReplicas:       int32(len(available)),
		AvailableReplicas:   int32(len(available)),
		UnavailableReplicas: deployment.Spec.Replicas - int32(len(available)),
		Conditions:          []machinev1alpha1.MachineDeploymentCondition{{Type: machinev1alpha1.MachineDeploymentAvailable, Status: machinev1alpha1.ConditionTrue}},
	}
	for _, machine := range machines {
		if err := m.failed[machine.Name]; err != nil {
			now.FailedMachines = append(now.FailedMachines, &machinev1alpha1.MachineSummary{Name: machine.Name, LastOperation: machinev1alpha1.LastOperation{Description: err.Error()}})
		}
	}
	if equality.Semantic.DeepEqual(deployment.Status, now) {
		return nil
	}
	deployment.Status = now
	return m.client.Status().Update(ctx, deployment)
}
