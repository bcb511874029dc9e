package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	namespacedprofileregistry "github.com/gardener/gardener/pkg/apiserver/registry/core/namespacedcloudprofile"
	gardencoreinformers "github.com/gardener/gardener/pkg/client/core/informers/externalversions"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"github.com/gardener/gardener/plugin/pkg/global/resourcereferencemanager"
	namespacedprofilevalidator "github.com/gardener/gardener/plugin/pkg/namespacedcloudprofile/validator"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/cache"
)

// profilePlugins serve one request at a time, because they list all that their garden holds.
type profilePlugins struct {
	sync.Mutex
	references                *resourcereferencemanager.ReferenceManager
	validator                 *namespacedprofilevalidator.ValidateNamespacedCloudProfile
	parents, children, shoots cache.Store
}

var forProfiles = sync.OnceValue(func() *profilePlugins {
	informers := gardencoreinformers.NewSharedInformerFactory(nil, 0)
	core := informers.Core().V1beta1()
	p := &profilePlugins{
		references: resourcereferencemanager.New(), validator: namespacedprofilevalidator.New(),
		parents: core.CloudProfiles().Informer().GetStore(), children: core.NamespacedCloudProfiles().Informer().GetStore(), shoots: core.Shoots().Informer().GetStore(),
	}
	connect(informers, p.references, p.validator)
	return p
})

// DefaultProfile does to a CloudProfile what gardener-apiserver does before it stores one: the API's defaults, and
// architectures and capabilities filled in from each other.
func DefaultProfile(profile *gardencorev1beta1.CloudProfile) {
	internal := InternalProfile(profile)
	utilruntime.Must(gardencorev1beta1.Convert_core_CloudProfileSpec_To_v1beta1_CloudProfileSpec(&internal.Spec, &profile.Spec, nil))
}

// InternalProfile returns a defaulted copy of a CloudProfile in the form that gardener-apiserver's code works on.
func InternalProfile(profile *gardencorev1beta1.CloudProfile) *gardencore.CloudProfile {
	profile, internal := profile.DeepCopy(), &gardencore.CloudProfile{}
	gardencorev1beta1.SetObjectDefaults_CloudProfile(profile)
	utilruntime.Must(gardencorev1beta1.Convert_v1beta1_CloudProfile_To_core_CloudProfile(profile, internal, nil))
	gardenerutils.SyncArchitectureCapabilityFields(internal.Spec, gardencore.CloudProfileSpec{})
	return internal
}

// InternalNamespacedProfile is InternalProfile for a NamespacedCloudProfile.
func InternalNamespacedProfile(profile *gardencorev1beta1.NamespacedCloudProfile) *gardencore.NamespacedCloudProfile {
	profile, internal := profile.DeepCopy(), &gardencore.NamespacedCloudProfile{}
	gardencorev1beta1.SetObjectDefaults_NamespacedCloudProfile(profile)
	utilruntime.Must(gardencorev1beta1.Convert_v1beta1_NamespacedCloudProfile_To_core_NamespacedCloudProfile(profile, internal, nil))
	return internal
}

// ValidateProfileUpdate runs the plugin ResourceReferenceManager, which keeps in a CloudProfile what its children and
// its Shoots use. The Shoots are defaulted, and include those of the children.
func ValidateProfileUpdate(profile, stored *gardencorev1beta1.CloudProfile, children []*gardencorev1beta1.NamespacedCloudProfile, shoots []*gardencorev1beta1.Shoot) field.ErrorList {
	p := forProfiles()
	p.Lock()
	defer p.Unlock()
	fill(p.children, children)
	fill(p.shoots, using(v1beta1constants.CloudProfileReferenceKindCloudProfile, profile.Name, "", shoots))
	return Check(func() field.ErrorList {
		return referenceErrors(p.references.Validate(context.Background(), request("CloudProfile", InternalProfile(profile), InternalProfile(stored)), nil))
	})
}

// ValidateNamespacedProfileUpdate runs ResourceReferenceManager and NamespacedCloudProfileValidator. The stored profile
// has its merged spec in its status.
func ValidateNamespacedProfileUpdate(profile, stored *gardencorev1beta1.NamespacedCloudProfile, parent *gardencorev1beta1.CloudProfileSpec, shoots []*gardencorev1beta1.Shoot) field.ErrorList {
	p := forProfiles()
	p.Lock()
	defer p.Unlock()
	sent, old := InternalNamespacedProfile(profile), InternalNamespacedProfile(stored)
	sent.Namespace = cmp.Or(sent.Namespace, old.Namespace, Namespace)
	fill(p.parents, []*gardencorev1beta1.CloudProfile{{ObjectMeta: metav1.ObjectMeta{Name: profile.Spec.Parent.Name}, Spec: *parent.DeepCopy()}})
	fill(p.shoots, using(v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile, sent.Name, sent.Namespace, shoots))
	return Check(func() field.ErrorList {
		ctx, attributes := context.Background(), request("NamespacedCloudProfile", sent, old)
		namespacedprofileregistry.Strategy.PrepareForUpdate(ctx, sent, old)
		return slices.Concat(referenceErrors(p.references.Validate(ctx, attributes, nil)), fieldErrors(p.validator.Validate(ctx, attributes, nil)))
	})
}

// using returns shallow copies of the Shoots that the plugins will find, even if a manifest leaves its namespace to kubectl.
func using(kind, name, namespace string, shoots []*gardencorev1beta1.Shoot) (copies []*gardencorev1beta1.Shoot) {
	for _, shoot := range shoots {
		shoot = new(*shoot)
		shoot.Namespace, shoot.Spec.CloudProfile = cmp.Or(namespace, shoot.Namespace), &gardencorev1beta1.CloudProfileReference{Kind: kind, Name: name}
		copies = append(copies, shoot)
	}
	return copies
}

func fill[T object](store cache.Store, objects []T) {
	utilruntime.Must(store.Replace(nil, ""))
	for _, o := range objects {
		utilruntime.Must(store.Add(o))
	}
}

// referenceErrors takes the refusal of ResourceReferenceManager apart. That is a text with a line for each use of
// each removed thing, in any order. Each thing becomes one error.
func referenceErrors(refusal error) (errs field.ErrorList) {
	if refusal == nil {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(refusal.Error()), "\n\t* ")[1:]
	if len(lines) == 0 {
		return fieldErrors(refusal)
	}
	uses := map[string][]string{}
	for _, line := range lines {
		thing, _, _ := strings.Cut(line, " - ")
		if strings.HasPrefix(line, "the total minimum node count") {
			thing = "limit"
		}
		uses[thing] = append(uses[thing], line)
	}
	for _, thing := range slices.Sorted(maps.Keys(uses)) {
		detail := slices.Min(uses[thing])
		if others := len(uses[thing]) - 1; others > 0 {
			detail += fmt.Sprintf(" (and %d more)", others)
		}
		errs = append(errs, field.Forbidden(pathOf(thing), detail))
	}
	return errs
}

func pathOf(thing string) *field.Path {
	switch spec := field.NewPath("spec"); {
	case thing == "limit":
		return spec.Child("limits", "maxNodesTotal")
	case strings.HasPrefix(thing, "unable to delete Kubernetes version"):
		return spec.Child("kubernetes", "versions")
	case strings.HasPrefix(thing, "unable to delete MachineCapability"):
		return spec.Child("machineCapabilities")
	default:
		return spec.Child("machineImages")
	}
}
