package protection

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// shootTimeout bounds the wait for a shoot that does not answer.
const shootTimeout = 10 * time.Second

// Clients are the guard's two ways to one API server. Cache may be the same as Live.
type Clients struct {
	Live  client.Client
	Cache client.Reader
}

// Guard keeps the marks on one shoot's Machines and Nodes up to date.
type Guard struct {
	Namespace   string
	Seed, Shoot Clients
}

// change is one object before and after.
type change struct{ before, after client.Object }

// Sync updates the marks on all Machines and Nodes once. If the shoot cannot be read, it uses the volumes that were last seen.
func (g Guard) Sync(ctx context.Context) error {
	shootCtx, cancel := context.WithTimeout(ctx, shootTimeout)
	defer cancel()
	shoot, shootErr := readStorage(shootCtx, g.Shoot.Cache)

	var d desiredMarks
	// The cache only shows whether there is work. The changes come from a live read, because an outdated class or set could
	// remove a node's protection.
	for _, seed := range []client.Reader{g.Seed.Cache, g.Seed.Live} {
		var err error
		if d, err = g.readDesiredMarks(ctx, seed); err != nil {
			return err
		}
		shootErr = errors.Join(shootErr, d.decide(shootCtx, shoot))
		if len(d.changes()) == 0 {
			break
		}
	}
	errs := []error{shootErr, apply(ctx, g.Seed.Live, d.changes())}
	if shoot != nil {
		nodes := &corev1.NodeList{}
		errs = append(errs, g.Shoot.Cache.List(shootCtx, nodes))
		staleTaints, err := g.staleTaints(ctx, d.machineObjects, nodes.Items)
		errs = append(errs, err, apply(ctx, g.Shoot.Live, d.nodeChanges(nodes.Items, staleTaints)))
	}
	return errors.Join(errs...)
}

func apply(ctx context.Context, writer client.Writer, changes []change) error {
	var errs []error
	for _, c := range changes {
		if err := writer.Patch(ctx, c.after, client.MergeFromWithOptions(c.before, client.MergeFromWithOptimisticLock{})); client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("marking %s: %w", c.after.GetName(), err))
		}
	}
	return errors.Join(errs...)
}

// desiredMarks holds the marks that a shoot's Machines should have, by name.
type desiredMarks struct {
	machineObjects
	consentingClasses sets.Set[string]
	marks             map[string]*mark
}

func (g Guard) readDesiredMarks(ctx context.Context, seed client.Reader) (desiredMarks, error) {
	o, err := readMachineObjects(ctx, seed, g.Namespace)
	if err != nil {
		return desiredMarks{}, err
	}
	classes := &machinev1alpha1.MachineClassList{}
	if err := seed.List(ctx, classes, client.InNamespace(g.Namespace)); err != nil {
		return desiredMarks{}, fmt.Errorf("listing the MachineClasses: %w", err)
	}
	d := desiredMarks{machineObjects: o, consentingClasses: sets.New[string](), marks: map[string]*mark{}}
	for _, class := range classes.Items {
		if metalv1alpha1.AllowsWipe(class.Annotations) {
			d.consentingClasses.Insert(class.Name)
		}
	}
	return d, nil
}

// decide gives every Machine a mark, also if it fails to read the volumes of some. The shoot may be nil.
func (d desiredMarks) decide(ctx context.Context, shoot *storage) (failure error) {
	for i := range d.machines {
		machine, m := &d.machines[i], &mark{inDeletion: d.machines[i].DeletionTimestamp != nil}
		m.volumes, _ = volumesOf(machine)
		m.isPreserved = machine.Status.CurrentStatus.PreserveExpiryTime != nil
		if shoot != nil {
			volumes, err := shoot.on(ctx, machine)
			if failure = cmp.Or(failure, err); volumes != nil {
				m.volumes = volumes
			}
		}
		switch isProtected := len(withoutConsent(m.volumes)) > 0; {
		case !isProtected && (m.volumes != nil || stateOf(machine) == Unprotected):
			m.state = Unprotected
		case d.consentingClasses.Has(machine.Spec.Class.Name):
			m.state = Allowed
		case isProtected:
			m.state = Protected
		}
		d.marks[machine.Name] = m
	}
	for i := range d.deployments {
		pace(d.groupsOf(&d.deployments[i]), d.marks)
	}
	return failure
}

func (d desiredMarks) changes() []change {
	var changes []change
	for i := range d.machines {
		if before, after := &d.machines[i], d.marked(&d.machines[i]); !equality.Semantic.DeepEqual(before, after) {
			changes = append(changes, change{before, after})
		}
	}
	// A MachineSet may pick a Machine to delete after any write, so the highest priorities are written first.
	slices.SortStableFunc(changes, func(a, b change) int {
		return strings.Compare(b.after.GetAnnotations()[machineutils.MachinePriority], a.after.GetAnnotations()[machineutils.MachinePriority])
	})
	for i := range d.deployments {
		for _, g := range d.groupsOf(&d.deployments[i]) {
			// machine-controller-manager updates only the newest set. An older set would keep a consent that the pool has
			// withdrawn, and write it over the owner's own annotation on its Nodes.
			if template := g.set.Spec.Template.Spec; metalv1alpha1.AllowsWipe(template.NodeTemplateSpec.Annotations) && !templateConsents(g.deployment) {
				after := g.set.DeepCopy()
				delete(after.Spec.Template.Spec.NodeTemplateSpec.Annotations, metalv1alpha1.AnnotationAllowWipe)
				changes = append(changes, change{g.set, after})
			}
		}
	}
	return changes
}

// marked returns the Machine with its marks. It changes nothing before the Machine has become a node, because the write would
// conflict with those of its creation.
func (d desiredMarks) marked(machine *machinev1alpha1.Machine) *machinev1alpha1.Machine {
	m, after := d.marks[machine.Name], machine.DeepCopy()
	earlier, seen := volumesOf(machine)
	if !seen && !BecameNode(machine) && len(m.volumes) == 0 {
		return after
	}
	annotate(&after.ObjectMeta, AnnotationState, string(m.state))
	if m.volumes != nil {
		encoded, _ := json.Marshal(m.volumes) // Strings always encode.
		annotate(&after.ObjectMeta, annotationVolumes, string(encoded))
	}
	// A set does not update the node template of a failed Machine, so its Node would keep the pool's withdrawn consent.
	if m.state == Protected && machineutils.IsFailed(machine) {
		delete(after.Spec.NodeTemplateSpec.Annotations, metalv1alpha1.AnnotationAllowWipe)
	}
	// Any other priority was set on purpose, for example by cluster-autoscaler, and stays.
	isOurs := slices.Contains([]string{"", priorityDefault, priorityConsented, priorityProtected}, machine.Annotations[machineutils.MachinePriority])
	if isOurs && len(earlier)+len(m.volumes) > 0 {
		annotate(&after.ObjectMeta, machineutils.MachinePriority, m.priority(machine))
	}
	return after
}
