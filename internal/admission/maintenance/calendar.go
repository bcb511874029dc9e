package maintenance

import (
	"reflect"
	"slices"
	"sync"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// version is a version of the named machine image, or of Kubernetes if the name is empty.
type version struct {
	image, number string
}

// transition is the moment at which a version enters a stage of its lifecycle.
type transition struct {
	version
	stage gardencorev1beta1.VersionClassification
	at    time.Time
}

// calendar holds a profile's transitions, in the order of time.
type calendar struct {
	profile     *validation.Profile
	versions    sets.Set[version]
	transitions []transition

	mutex sync.Mutex
	// frozen holds the results of profileAt by the number of transitions that have passed.
	frozen map[int]*validation.Profile
}

func newCalendar(profile *validation.Profile) *calendar {
	c := &calendar{profile: profile, versions: sets.New[version](), frozen: map[int]*validation.Profile{}}
	eachVersion(&profile.Spec, func(name version, offered *gardencorev1beta1.ExpirableVersion) {
		c.versions.Insert(name)
		for _, stage := range v1beta1helper.ToLifecycleStages(*offered) {
			if stage.StartTime != nil {
				c.transitions = append(c.transitions, transition{name, stage.Classification, stage.StartTime.UTC()})
			}
		}
	})
	slices.SortFunc(c.transitions, func(a, b transition) int { return a.at.Compare(b.at) })
	return c
}

func eachVersion(spec *gardencorev1beta1.CloudProfileSpec, visit func(version, *gardencorev1beta1.ExpirableVersion)) {
	for i, offered := range spec.Kubernetes.Versions {
		visit(version{number: offered.Version}, &spec.Kubernetes.Versions[i])
	}
	for _, image := range spec.MachineImages {
		for i, offered := range image.Versions {
			visit(version{image.Name, offered.Version}, &image.Versions[i].ExpirableVersion)
		}
	}
}

// passed counts the transitions up to and including a time.
func (c *calendar) passed(at time.Time) int {
	count, _ := slices.BinarySearchFunc(c.transitions, at.Add(time.Nanosecond), func(t transition, at time.Time) int { return t.at.Compare(at) })
	return count
}

// profileAt returns a profile whose versions have today the stages that they will have at a time. Gardener classifies
// versions by the real clock, so the dates are moved far into the past or the future.
func (c *calendar) profileAt(at time.Time) *validation.Profile {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	passed := c.passed(at)
	if c.frozen[passed] != nil {
		return c.frozen[passed]
	}
	const centuries = 500
	move := func(date *metav1.Time) {
		if date != nil && date.After(at) {
			date.Time = date.AddDate(centuries, 0, 0)
		} else if date != nil {
			date.Time = date.AddDate(-centuries, 0, 0)
		}
	}
	spec := c.profile.Spec.DeepCopy()
	eachVersion(spec, func(_ version, offered *gardencorev1beta1.ExpirableVersion) {
		move(offered.ExpirationDate) //nolint:staticcheck // Most profiles still use it.
		for _, stage := range offered.Lifecycle {
			move(stage.StartTime)
		}
	})
	c.frozen[passed] = validation.NewProfile(*spec)
	return c.frozen[passed]
}

// nextChance returns when a maintenance may next do something to a Shoot that the last one left as it was. The expiry
// of another version matters only after a failure, since it may change the version that Gardener chooses.
func (c *calendar) nextChance(shoot *gardencorev1beta1.Shoot, last time.Time, failed bool) (time.Time, bool) {
	inUse := versionsInUse(shoot, shoot)
	for _, t := range c.transitions[c.passed(last):] {
		if failed || inUse.Has(t.version) || t.stage != gardencorev1beta1.ClassificationExpired {
			return t.at, true
		}
	}
	return time.Time{}, false
}

// versionsInUse returns the versions of a Shoot, and of those of its pools that the other Shoot has too.
func versionsInUse(shoot, other *gardencorev1beta1.Shoot) sets.Set[version] {
	inUse := sets.New(version{number: shoot.Spec.Kubernetes.Version})
	for _, pool := range shoot.Spec.Provider.Workers {
		if !slices.ContainsFunc(other.Spec.Provider.Workers, func(w gardencorev1beta1.Worker) bool { return w.Name == pool.Name }) {
			continue
		}
		image := ptr.Deref(pool.Machine.Image, gardencorev1beta1.ShootMachineImage{})
		inUse.Insert(version{image.Name, ptr.Deref(image.Version, "")})
		if pool.Kubernetes != nil {
			inUse.Insert(version{number: ptr.Deref(pool.Kubernetes.Version, "")})
		}
	}
	return inUse
}

// lastAffectedDate returns the latest date of a version in use that an edit may give another outcome: by moving the Shoot
// to that version, or by changing what the profile offers in its place.
func (c *calendar) lastAffectedDate(old *calendar, shoot, oldShoot *gardencorev1beta1.Shoot) time.Time {
	affected := versionsInUse(shoot, oldShoot)
	kept := affected.Intersection(versionsInUse(oldShoot, shoot))
	for _, t := range slices.Backward(c.transitions) {
		if affected.Has(t.version) && (!kept.Has(t.version) || !c.offersSame(old)) {
			return t.at
		}
	}
	return time.Time{}
}

func (c *calendar) offersSame(other *calendar) bool {
	a, b := &c.profile.Spec, &other.profile.Spec
	return c == other || (reflect.DeepEqual(a.Kubernetes, b.Kubernetes) && reflect.DeepEqual(a.MachineImages, b.MachineImages))
}

// lastEditedDate returns the latest date that an edit of the profile sets. It leaves out the expiry of a new version,
// which can only put off a roll.
func (c *calendar) lastEditedDate(old *calendar) time.Time {
	if c == old {
		return time.Time{}
	}
	known := sets.New(old.transitions...)
	for _, t := range slices.Backward(c.transitions) {
		if !known.Has(t) && (old.versions.Has(t.version) || t.stage != gardencorev1beta1.ClassificationExpired) {
			return t.at
		}
	}
	return time.Time{}
}
