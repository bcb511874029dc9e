package protection

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// lookTimeout bounds the wait for a shoot that does not answer.
const lookTimeout = 10 * time.Second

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

// Sync marks all once. While the shoot cannot be asked, the volumes that were last seen count.
func (g Guard) Sync(ctx context.Context) error {
	look, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	shoot, shootErr := readStorage(look, g.Shoot.Cache)

	var p plan
	// Caches only tell that there is work. An outdated class or set could release a node.
	for _, seed := range []client.Reader{g.Seed.Cache, g.Seed.Live} {
		var err error
		if p, err = g.readPlan(ctx, seed); err != nil {
			return err
		}
		shootErr = errors.Join(shootErr, p.decide(look, shoot))
		if len(p.changes()) == 0 {
			break
		}
	}
	errs := []error{shootErr, apply(ctx, g.Seed.Live, p.changes())}
	if shoot != nil {
		nodes := &corev1.NodeList{}
		errs = append(errs, g.Shoot.Cache.List(look, nodes))
		staleTaints, err := g.staleTaints(ctx, p.fleet, nodes.Items)
		errs = append(errs, err, apply(ctx, g.Shoot.Live, p.nodeChanges(nodes.Items, staleTaints)))
	}
	return errors.Join(errs...)
}

func apply(ctx context.Context, cluster client.Client, changes []change) error {
	var errs []error
	for _, c := range changes {
		if err := cluster.Patch(ctx, c.after, client.MergeFromWithOptions(c.before, client.MergeFromWithOptimisticLock{})); client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("marking %s: %w", c.after.GetName(), err))
		}
	}
	return errors.Join(errs...)
}

// plan holds the marks that a shoot's Machines should have, by name.
type plan struct {
	fleet
	consentingClasses sets.Set[string]
	marks             map[string]*mark
}

func (g Guard) readPlan(ctx context.Context, seed client.Reader) (plan, error) {
	f, err := readFleet(ctx, seed, g.Namespace)
	if err != nil {
		return plan{}, err
	}
	classes := &machinev1alpha1.MachineClassList{}
	if err := seed.List(ctx, classes, client.InNamespace(g.Namespace)); err != nil {
		return plan{}, fmt.Errorf("listing the MachineClasses: %w", err)
	}
	p := plan{fleet: f, consentingClasses: sets.New[string](), marks: map[string]*mark{}}
	for _, class := range classes.Items {
		if metalv1alpha1.AllowsWipe(class.Annotations) {
			p.consentingClasses.Insert(class.Name)
		}
	}
	return p, nil
}

// decide gives every Machine a mark, also if it fails to read the volumes of some. The shoot may be nil.
func (p plan) decide(ctx context.Context, shoot *storage) (failure error) {
	for i := range p.machines {
		machine, m := &p.machines[i], &mark{}
		m.volumes, _ = volumesOf(machine)
		if shoot != nil {
			volumes, err := shoot.on(ctx, machine)
			if failure = cmp.Or(failure, err); volumes != nil {
				m.volumes = volumes
			}
		}
		switch isProtected := len(withoutConsent(m.volumes)) > 0; {
		case !isProtected && (m.volumes != nil || stateOf(machine) == Unprotected):
			m.state = Unprotected
		case p.consentingClasses.Has(machine.Spec.Class.Name):
			m.state = Allowed
		case isProtected:
			m.state = Protected
		}
		p.marks[machine.Name] = m
	}
	for i := range p.deployments {
		pace(p.groupsOf(&p.deployments[i]), p.marks)
	}
	return failure
}

func (p plan) changes() []change {
	var changes []change
	for i := range p.machines {
		if before, after := &p.machines[i], p.marked(&p.machines[i]); !maps.Equal(before.Annotations, after.Annotations) {
			changes = append(changes, change{before, after})
		}
	}
	// A set picks by priority at every change, so those that must stay get theirs first.
	slices.SortStableFunc(changes, func(a, b change) int {
		return strings.Compare(b.after.GetAnnotations()[machineutils.MachinePriority], a.after.GetAnnotations()[machineutils.MachinePriority])
	})
	for i := range p.deployments {
		for _, g := range p.groupsOf(&p.deployments[i]) {
			// The manager updates only the newest set. On the nodes of an older one, a consent that the pool has withdrawn
			// would take the place of their own.
			if template := g.set.Spec.Template.Spec; metalv1alpha1.AllowsWipe(template.NodeTemplateSpec.Annotations) && !metalv1alpha1.AllowsWipe(g.deployment.Spec.Template.Spec.NodeTemplateSpec.Annotations) {
				after := g.set.DeepCopy()
				delete(after.Spec.Template.Spec.NodeTemplateSpec.Annotations, metalv1alpha1.AnnotationAllowWipe)
				changes = append(changes, change{g.set, after})
			}
		}
	}
	return changes
}

// marked leaves a Machine alone until it becomes a node: a write would collide with those of its creation.
func (p plan) marked(machine *machinev1alpha1.Machine) *machinev1alpha1.Machine {
	m, after := p.marks[machine.Name], machine.DeepCopy()
	earlier, seen := volumesOf(machine)
	if !seen && !becameNode(machine) && len(m.volumes) == 0 {
		return after
	}
	annotate(&after.ObjectMeta, AnnotationState, string(m.state))
	if m.volumes != nil {
		encoded, _ := json.Marshal(m.volumes) // Strings always encode.
		annotate(&after.ObjectMeta, annotationVolumes, string(encoded))
	}
	// Any other priority is somebody's wish, such as cluster-autoscaler's.
	isOurs := slices.Contains([]string{"", priorityDefault, priorityConsented, priorityProtected}, machine.Annotations[machineutils.MachinePriority])
	if isOurs && len(earlier)+len(m.volumes) > 0 {
		annotate(&after.ObjectMeta, machineutils.MachinePriority, m.priority(machine))
	}
	return after
}
