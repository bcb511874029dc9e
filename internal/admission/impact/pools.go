package impact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/utils"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// predictPools returns a Change for each pool, the removed ones last. before is nil for a new shoot.
func predictPools(before, after *gardencorev1beta1.Shoot) (changes []Change, err error) {
	before = cmp.Or(before, &gardencorev1beta1.Shoot{})
	remaining := utils.CreateMapFromSlice(before.Spec.Provider.Workers, func(worker gardencorev1beta1.Worker) string { return worker.Name })
	workers := field.NewPath("spec", "provider", "workers")
	for i, worker := range after.Spec.Provider.Workers {
		old, exists := remaining[worker.Name]
		delete(remaining, worker.Name)
		change := newChange(worker.Name, worker.Machine.Type)
		if exists {
			err = poolEdit{path: workers.Index(i), before: before, after: after, old: old, current: worker}.predict(&change)
		} else {
			change.Effect, change.Added = Create, exactly(sizeOf(after, worker).Min)
			change.Spare = change.Added
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	for _, name := range slices.Sorted(maps.Keys(remaining)) {
		change := newChange(name, remaining[name].Machine.Type)
		change.Effect, change.Freed, change.Causes = Free, sizeOf(before, remaining[name]), []Cause{{Field: workers.String(), From: name}}
		changes = append(changes, change)
	}
	return changes, nil
}

// sizeOf returns how many machines a pool can have.
func sizeOf(shoot *gardencorev1beta1.Shoot, worker gardencorev1beta1.Worker) Count {
	if v1beta1helper.HibernationIsEnabled(shoot) {
		return Count{}
	}
	return Count{Min: int(worker.Minimum), Max: int(worker.Maximum)}
}

// poolEdit is a pool that exists both before and after an edit.
type poolEdit struct {
	path          *field.Path
	before, after *gardencorev1beta1.Shoot
	old, current  gardencorev1beta1.Worker
}

func (e poolEdit) predict(change *Change) error {
	causes, err := e.updateCauses(change)
	if err != nil {
		return err
	}
	updates := len(causes) > 0
	keepsMachines := e.count(change, updates)
	if !keepsMachines && updates {
		change.note("it has no machines to update; later ones get the new settings")
	}
	if change.Replaced.Max > 0 && e.old.Machine.Type != e.current.Machine.Type {
		change.OldSize = e.old.Machine.Type
	}
	if change.Freed.Max > 0 {
		causes = append(causes, e.shrinkCauses()...)
	}
	if allowed := sizeOf(e.after, e.current); min(sizeOf(e.before, e.old).Min, allowed.Max) > allowed.Min {
		change.Freed.Max += min(sizeOf(e.before, e.old).Min, allowed.Max) - allowed.Min
		causes = append(causes, changedFields(e.path.Child("minimum"), e.old.Minimum, e.current.Minimum)...)
		change.note("cluster-autoscaler frees the nodes above the new minimum when it finds them unneeded")
	}
	if e.current.Maximum > 0 && schedulesHibernation(e.before, e.after) {
		change.Freed = Count{Min: max(change.Freed.Min, int(e.current.Minimum)), Max: max(change.Freed.Max, int(e.current.Maximum))}
		causes = append(causes, Cause{Field: field.NewPath("spec", "hibernation", "schedules").String()})
		change.note("that happens at each scheduled hibernation")
	}

	switch {
	case change.Replaced.Max > 0:
		change.Effect = Replace
	case updates && keepsMachines:
		change.Effect = InPlace
	case change.Freed.Max > 0:
		change.Effect = Free
	default:
		if causes = uniqueCauses(causes, e.liveCauses()); len(causes) > 0 {
			change.Effect = Live
		}
	}
	change.Causes = append(change.Causes, causes...)
	if change.Effect == Replace && !v1beta1helper.IsUpdateStrategyInPlace(e.current.UpdateStrategy) && !maps.Equal(e.old.Labels, e.current.Labels) {
		change.note("the old nodes get the edited labels only if one of them is held for its data")
	}
	if updates && keepsMachines {
		e.explainInPlace(change)
	}
	if change.Effect != Replace {
		e.explainPlacement(change)
	}
	return nil
}

// updateCauses returns the edits that give the pool a new MachineSet.
func (e poolEdit) updateCauses(change *Change) ([]Cause, error) {
	before, after := inputsOf(e.before, e.old), inputsOf(e.after, e.current)
	// Only Gardener writes the status.
	after.credentials = before.credentials
	computed, err := before.hash()
	if err != nil {
		return nil, fmt.Errorf("the old Shoot: %w", err)
	}
	wanted, err := after.hash()
	if err != nil {
		return nil, err
	}
	// While a shoot is pinned, only an annotation tells which hash runs.
	live, ownHash := computed, metalv1alpha1.AnnotationUseWorkerHashPrefix+e.old.Name
	if isPinned(e.before) {
		live = e.before.Annotations[ownHash]
	}
	rotations, rollouts := requestsFor(e.old.Name, e.before, e.after)
	causes := append(hashCauses(e.path, before, after), rotations...)

	unpinned := Cause{Field: annotationPath(metalv1alpha1.AnnotationKeepWorkerHash), From: "set"}
	switch {
	case isPinned(e.after):
		// takeover-check asks for this annotation where the running hash differs from the computed one, so a difference is no error.
		if stated, isStated := e.after.Annotations[ownHash]; isStated && stated != live {
			change.note(fmt.Sprintf("the Worker fails, and replaces nothing, unless the pool runs with the hash %q", stated))
		}
		if len(causes) > 0 {
			change.note("the annotation " + metalv1alpha1.AnnotationKeepWorkerHash + " holds the update back; only later machines get it")
		}
		causes = nil
	case !isPinned(e.before):
	case live == "":
		causes = append(causes, unpinned)
		change.note("a Shoot does not tell the hash that was pinned; the machines stay if it is " + wanted)
	case live == wanted:
		causes = rotations
	default:
		causes = append(causes, unpinned)
	}
	return append(causes, rollouts...), nil
}

func isPinned(shoot *gardencorev1beta1.Shoot) bool {
	return metav1.HasAnnotation(shoot.ObjectMeta, metalv1alpha1.AnnotationKeepWorkerHash)
}

// count fills in the ranges of machines, from the smallest and the largest size that the pool can have now.
func (e poolEdit) count(change *Change, updates bool) (keepsMachines bool) {
	now, allowed := sizeOf(e.before, e.old), sizeOf(e.after, e.current)
	for i, running := range []int{now.Min, now.Max} {
		wanted := min(max(running, allowed.Min), allowed.Max)
		kept := min(running, wanted)
		replaced, spare := 0, wanted-kept
		if updates && kept > 0 {
			replaced, spare = e.roll(running, wanted)
		}
		if i == 0 {
			change.Replaced, change.Freed, change.Added, change.Spare = exactly(replaced), exactly(running-kept), exactly(wanted-kept), exactly(spare)
		}
		change.Replaced.include(replaced)
		change.Freed.include(running - kept)
		change.Added.include(wanted - kept)
		change.Spare.include(spare)
		keepsMachines = keepsMachines || kept > 0
	}
	return keepsMachines
}

// roll imitates machine-controller-manager's surge. An automatic in-place update starts with the surge too.
func (e poolEdit) roll(running, wanted int) (replaced, spare int) {
	// Gardener has refused a surge that does not parse.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(e.current.MaxSurge, intstr.FromInt32(0)), wanted, true)
	replaced, spare = min(running, wanted), min(max(wanted+surge-running, 0), wanted)
	switch {
	case v1beta1helper.IsUpdateStrategyManualInPlace(e.current.UpdateStrategy):
		return 0, max(wanted-running, 0)
	case v1beta1helper.IsUpdateStrategyInPlace(e.current.UpdateStrategy):
		return min(replaced, surge), spare
	case e.old.Machine.Type != e.current.Machine.Type:
		// The freed servers have the old size, so the roll cannot reuse them.
		return replaced, wanted
	}
	return replaced, spare
}

func (e poolEdit) explainInPlace(change *Change) {
	switch strategy := e.current.UpdateStrategy; {
	case v1beta1helper.IsUpdateStrategyManualInPlace(strategy):
		change.note("each node waits for the label " + machinev1alpha1.LabelKeyNodeSelectedForUpdate + "=true")
	case v1beta1helper.IsUpdateStrategyInPlace(strategy) && change.Replaced.Max > 0:
		change.note("maxSurge replaces that many, and the others update in place; with maxSurge 0, all do")
	}
}

func (e poolEdit) shrinkCauses() []Cause {
	if v1beta1helper.HibernationIsEnabled(e.after) {
		return hibernationCauses(e.before, e.after)
	}
	return changedFields(e.path.Child("maximum"), e.old.Maximum, e.current.Maximum)
}

// liveCauses returns the other edits that reach the pool's nodes or its MachineDeployment.
func (e poolEdit) liveCauses() []Cause {
	spec, before, after := field.NewPath("spec"), inputsOf(e.before, e.old), inputsOf(e.after, e.current)
	causes := slices.Concat(
		e.ownCauses(),
		changedFields(spec.Child("provider", "workersSettings"), e.before.Spec.Provider.WorkersSettings, e.after.Spec.Provider.WorkersSettings),
		changedFields(nodeLocalDNSPath(), before.nodeLocalDNS, after.nodeLocalDNS),
		hibernationCauses(e.before, e.after),
	)
	if ownSettings(e.current).Version == nil {
		causes = append(causes, changedFields(spec.Child("kubernetes", "version"), before.version, after.version)...)
	}
	if ownSettings(e.current).Kubelet == nil {
		causes = append(causes, changedFields(spec.Child("kubernetes", "kubelet"), before.kubelet, after.kubelet)...)
	}
	return causes
}

func uniqueCauses(first, more []Cause) []Cause {
	return append(first, slices.DeleteFunc(more, func(cause Cause) bool { return slices.Contains(first, cause) })...)
}
