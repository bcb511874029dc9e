package validate

import (
	"bytes"
	"cmp"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

const (
	kindProfile           = v1beta1constants.CloudProfileReferenceKindCloudProfile
	kindNamespacedProfile = v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile
)

// index finds the objects to which others refer. During the checks it is only read, and a check changes only its own object.
type index struct {
	all     []*object
	objects map[key]*object
	// namesakes has the objects of all namespaces, under a key without one.
	namesakes map[key][]*object
	// children has the NamespacedCloudProfiles by their parent's name.
	children map[string][]*object
	// profiles has the usable profiles of both sides, as this side's shoots see them.
	profiles map[*object]*validation.Profile
	// other is the other side of an edit. Its profiles are used where this side lacks them.
	other *index
	// stored is the old side, and is set only on the new side.
	stored *index
	// isStored marks the old side, whose Shoots are defaulted but not judged.
	isStored bool
	// acceptsExports makes the findings on a garden's own objects warnings, since the garden holds those already.
	acceptsExports bool
}

type key struct {
	kind, namespace, name string
}

// newIndex lets the last of several definitions count, as applying the files would.
func newIndex(objects []*object) *index {
	i := &index{all: objects, objects: map[key]*object{}, namesakes: map[key][]*object{}, children: map[string][]*object{}}
	for _, o := range objects {
		if o.typed == nil || o.Name == "" {
			continue
		}
		k := key{o.GroupVersionKind.Kind, o.Namespace, o.Name}
		if k.kind == kindProfile {
			k.namespace = ""
		}
		if earlier := i.objects[k]; earlier != nil && !bytes.Equal(earlier.JSON, o.JSON) {
			o.report.Warn(field.NewPath("metadata", "name"), fmt.Sprintf("replaces the object at %s:%d; references lead to this one", earlier.Source, earlier.Line))
		}
		i.objects[k] = o
	}
	for k, o := range i.objects {
		k.namespace = ""
		i.namesakes[k] = append(i.namesakes[k], o)
		if child, ok := o.typed.(*gardencorev1beta1.NamespacedCloudProfile); ok {
			i.children[child.Spec.Parent.Name] = append(i.children[child.Spec.Parent.Name], o)
		}
	}
	return i
}

// resolveProfiles also merges the other side's NamespacedCloudProfiles, because their parent may differ on this side.
func (i *index) resolveProfiles() {
	i.profiles = map[*object]*validation.Profile{}
	// CloudProfiles are resolved first, because a NamespacedCloudProfile needs its parent.
	for _, kind := range []string{kindProfile, kindNamespacedProfile} {
		for _, side := range []*index{i, cmp.Or(i.other, &index{})} {
			for k, o := range side.objects {
				if k.kind == kind && i.findOnEitherSide(kind, k.namespace, k.name) == o {
					i.profiles[o] = i.resolve(o)
				}
			}
		}
	}
}

// find also accepts an object that leaves its namespace to kubectl.
func (i *index) find(kind, namespace, name string) *object {
	if o := i.objects[key{kind, namespace, name}]; o != nil {
		return o
	}
	return i.objects[key{kind, "", name}]
}

func (i *index) findOnEitherSide(kind, namespace, name string) *object {
	o := i.find(kind, namespace, name)
	if o == nil && i.other != nil {
		return i.other.find(kind, namespace, name)
	}
	return o
}

// predecessorOf finds the object of the same kind and name. Either side may leave its namespace to kubectl. The index may be nil.
func (i *index) predecessorOf(o *object) *object {
	if i == nil {
		return nil
	}
	kind := o.GroupVersionKind.Kind
	found := i.find(kind, o.Namespace, o.Name)
	if found == nil && o.Namespace == "" {
		for _, namesake := range i.namesakes[key{kind, "", o.Name}] {
			if namesake.isOurs && found != nil {
				o.report.Add(field.Required(field.NewPath("metadata", "namespace"), "several of the old "+kind+"s have this name"))
				return nil
			} else if namesake.isOurs {
				found = namesake
			}
		}
	}
	if found == nil || (found.shoot == nil && i.profiles[found] == nil) {
		return nil
	}
	return found
}

// profileObjectOf returns nil if the Shoot's profile is on neither side.
func (i *index) profileObjectOf(shoot *gardencorev1beta1.Shoot) *object {
	reference := gardenerutils.BuildV1beta1CloudProfileReference(shoot)
	if reference == nil {
		return nil
	}
	return i.findOnEitherSide(reference.Kind, shoot.Namespace, reference.Name)
}

// profile returns a profile as shoots see it, or why it cannot.
func (i *index) profile(reference gardencorev1beta1.CloudProfileReference, namespace string) (*validation.Profile, error) {
	o := i.findOnEitherSide(reference.Kind, namespace, reference.Name)
	if o == nil {
		return nil, fmt.Errorf("%s %q is not among the inputs", reference.Kind, reference.Name)
	}
	if i.profiles[o] == nil {
		return nil, fmt.Errorf("%s %q has values of the wrong type, or lacks its parent", reference.Kind, reference.Name)
	}
	return i.profiles[o], nil
}

// resolve gives up on a profile with lost values, which would make its shoots look wrong.
func (i *index) resolve(o *object) (merged *validation.Profile) {
	if len(o.lost()) > 0 {
		return nil
	}
	switch profile := o.typed.DeepCopyObject().(type) {
	case *gardencorev1beta1.CloudProfile:
		apiserver.DefaultProfile(profile)
		return validation.NewProfile(profile.Spec)
	case *gardencorev1beta1.NamespacedCloudProfile:
		gardencorev1beta1.SetObjectDefaults_NamespacedCloudProfile(profile)
		parent, _ := i.parentOf(profile)
		// A profile that Gardener cannot merge stays nil.
		_ = apiserver.Guard(func() error { merged = validation.MergedProfile(profile, parent); return nil })
	}
	return merged
}

func (i *index) parentOf(profile *gardencorev1beta1.NamespacedCloudProfile) (*validation.Profile, error) {
	return i.profile(gardencorev1beta1.CloudProfileReference{Kind: kindProfile, Name: profile.Spec.Parent.Name}, "")
}
