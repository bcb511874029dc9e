package validate

import (
	"bytes"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllermanager/controller/namespacedcloudprofile"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

// index finds the objects to which others refer. Once built it is only read, and a check changes only its own object.
type index struct {
	all     []*object
	objects map[key]*object
	// other is the other side of an edit. Its profiles are used where this side lacks them.
	other *index
	// stored is the old side, and is set only on the new side.
	stored *index
}

type key struct {
	kind, namespace, name string
}

// newIndex lets the last of several definitions count, as applying the files would.
func newIndex(objects []*object) *index {
	i := &index{all: objects, objects: map[key]*object{}}
	for _, o := range objects {
		if o.typed == nil || o.Name == "" {
			continue
		}
		k := key{o.GroupVersionKind.Kind, o.Namespace, o.Name}
		if k.kind == v1beta1constants.CloudProfileReferenceKindCloudProfile {
			k.namespace = ""
		}
		if earlier := i.objects[k]; earlier != nil && !bytes.Equal(earlier.JSON, o.JSON) {
			o.report.Warn(field.NewPath("metadata", "name"), fmt.Sprintf("replaces the object at %s:%d; references lead to this one", earlier.Source, earlier.Line))
		}
		i.objects[k] = o
	}
	// CloudProfiles are resolved first, because a NamespacedCloudProfile needs its parent.
	for _, kind := range []string{v1beta1constants.CloudProfileReferenceKindCloudProfile, v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile} {
		for k, o := range i.objects {
			if k.kind == kind {
				o.profile = i.resolve(o)
			}
		}
	}
	return i
}

// find also accepts an object that leaves its namespace to kubectl.
func (i *index) find(kind, namespace, name string) *object {
	if o := i.objects[key{kind, namespace, name}]; o != nil {
		return o
	}
	return i.objects[key{kind, "", name}]
}

// profile returns a profile as shoots see it, or why it cannot.
func (i *index) profile(reference gardencorev1beta1.CloudProfileReference, namespace string) (*validation.Profile, error) {
	o := i.find(reference.Kind, namespace, reference.Name)
	if o == nil && i.other != nil {
		i = i.other
		o = i.find(reference.Kind, namespace, reference.Name)
	}
	if o == nil {
		return nil, fmt.Errorf("%s %q is not among the inputs", reference.Kind, reference.Name)
	}
	if o.profile == nil {
		return nil, fmt.Errorf("%s %q has values of the wrong type, or lacks its parent", reference.Kind, reference.Name)
	}
	return o.profile, nil
}

// resolve gives up on a profile with lost values, which would make its shoots look wrong.
func (i *index) resolve(o *object) *validation.Profile {
	if len(o.lost()) > 0 {
		return nil
	}
	switch profile := o.typed.DeepCopyObject().(type) {
	case *gardencorev1beta1.CloudProfile:
		defaulting.ProfileLikeGardener(profile)
		return validation.NewProfile(profile.Spec)
	case *gardencorev1beta1.NamespacedCloudProfile:
		gardencorev1beta1.SetObjectDefaults_NamespacedCloudProfile(profile)
		// Without the parent, an exported profile still has the merged result in its status.
		if parent, err := i.parentOf(profile); err == nil {
			if guard(func() {
				namespacedcloudprofile.MergeCloudProfiles(profile, &gardencorev1beta1.CloudProfile{Spec: *parent.Spec.DeepCopy()})
			}) != nil {
				return nil
			}
		}
		if profile.Status.CloudProfileSpec.Type != "" && validation.ApplyAdditions(profile) == nil {
			return validation.NewProfile(profile.Status.CloudProfileSpec)
		}
	}
	return nil
}

func (i *index) parentOf(profile *gardencorev1beta1.NamespacedCloudProfile) (*validation.Profile, error) {
	return i.profile(gardencorev1beta1.CloudProfileReference{Kind: v1beta1constants.CloudProfileReferenceKindCloudProfile, Name: profile.Spec.Parent.Name}, "")
}
