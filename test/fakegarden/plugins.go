// Package fakegarden lets tests of admission do without a garden. It has their manifests, and runs the admission code
// of gardener-apiserver in the test's own process.
package fakegarden

import (
	"context"
	"errors"
	"sync"

	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	apiserverfeatures "github.com/gardener/gardener/pkg/apiserver/features"
	shootregistry "github.com/gardener/gardener/pkg/apiserver/registry/core/shoot"
	gardencoreinformers "github.com/gardener/gardener/pkg/client/core/informers/externalversions"
	securityinformers "github.com/gardener/gardener/pkg/client/security/informers/externalversions"
	"github.com/gardener/gardener/pkg/features"
	shootmutator "github.com/gardener/gardener/plugin/pkg/shoot/mutator"
	"github.com/gardener/gardener/plugin/pkg/shoot/resourcereservation"
	shootvalidator "github.com/gardener/gardener/plugin/pkg/shoot/validator"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	apiserveradmission "k8s.io/apiserver/pkg/admission"
	apiserveruser "k8s.io/apiserver/pkg/authentication/user"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var enableFeatures = sync.OnceFunc(func() {
	apiserverfeatures.RegisterFeatureGates()
	utilruntime.Must(features.DefaultFeatureGate.SetFromMap(map[string]bool{string(features.InPlaceNodeUpdates): true}))
})

// Plugins are gardener-apiserver's own admission plugins for Shoots, in a garden with one CloudProfile.
type Plugins struct {
	mutators  []apiserveradmission.MutationInterface
	validator apiserveradmission.ValidationInterface
}

// NewPlugins fills the plugins' caches with the profile, and with the example Shoot's project and binding.
func NewPlugins(profile fixture.Manifest) Plugins {
	enableFeatures()
	core, security := gardencoreinformers.NewSharedInformerFactory(nil, 0), securityinformers.NewSharedInformerFactory(nil, 0)
	binding := Decode[securityv1alpha1.CredentialsBinding](fixture.Example("credentials.yaml", "CredentialsBinding"))
	utilruntime.Must(errors.Join(
		core.Core().V1beta1().CloudProfiles().Informer().GetStore().Add(StoredProfile(profile)),
		core.Core().V1beta1().Projects().Informer().GetStore().Add(&gardencorev1beta1.Project{
			ObjectMeta: metav1.ObjectMeta{Name: "dev"}, Spec: gardencorev1beta1.ProjectSpec{Namespace: &binding.Namespace},
		}),
		security.Security().V1alpha1().CredentialsBindings().Informer().GetStore().Add(binding),
	))

	// Registering the plugin gives it its default configuration.
	registry := apiserveradmission.NewPlugins()
	resourcereservation.Register(registry)
	plugin, err := registry.InitPlugin(registry.Registered()[0], nil, informerInitializer{core})
	utilruntime.Must(err)
	reservation, mutator, validator := plugin.(*resourcereservation.ResourceReservation), shootmutator.New(), shootvalidator.New()
	mutator.SetCoreInformerFactory(core)
	validator.SetCoreInformerFactory(core)
	validator.SetSecurityInformerFactory(security)

	// The informers never start, so the plugins must not wait for them.
	ready := func() bool { return true }
	reservation.AssignReadyFunc(ready)
	mutator.AssignReadyFunc(ready)
	validator.AssignReadyFunc(ready)
	return Plugins{mutators: []apiserveradmission.MutationInterface{mutator, reservation}, validator: validator}
}

type informerInitializer struct {
	core gardencoreinformers.SharedInformerFactory
}

func (i informerInitializer) Initialize(plugin apiserveradmission.Interface) {
	plugin.(*resourcereservation.ResourceReservation).SetCoreInformerFactory(i.core)
}

// Mutate applies the API's defaults and the mutating plugins, which run before any webhook. stored is nil for a new Shoot.
func (p Plugins) Mutate(shoot, stored *gardencorev1beta1.Shoot) error {
	gardencorev1beta1.SetObjectDefaults_Shoot(shoot)
	internal := Internal(shoot)
	for _, mutator := range p.mutators {
		if err := mutator.Admit(context.Background(), request(internal, stored), nil); err != nil {
			return err
		}
	}
	copyBack(internal, shoot)
	return nil
}

// Validate runs the plugin that checks a new Shoot against its profile.
func (p Plugins) Validate(shoot *gardencorev1beta1.Shoot) error {
	return p.validator.Validate(context.Background(), request(Internal(shoot), nil), nil)
}

// PrepareForUpdate does what gardener-apiserver does between the mutating and the validating webhooks. It raises the
// generation if the update starts a reconcile, and removes the operation that asked for it.
func PrepareForUpdate(shoot, stored *gardencorev1beta1.Shoot) {
	enableFeatures()
	internal := Internal(shoot)
	shootregistry.NewStrategy(0).PrepareForUpdate(context.Background(), internal, Internal(stored))
	copyBack(internal, shoot)
}

// Internal returns a copy of a Shoot in the form that gardener-apiserver's code works on.
func Internal(shoot *gardencorev1beta1.Shoot) *gardencore.Shoot {
	enableFeatures()
	internal := &gardencore.Shoot{}
	utilruntime.Must(gardencorev1beta1.Convert_v1beta1_Shoot_To_core_Shoot(shoot.DeepCopy(), internal, nil))
	return internal
}

func copyBack(internal *gardencore.Shoot, shoot *gardencorev1beta1.Shoot) {
	*shoot = gardencorev1beta1.Shoot{TypeMeta: shoot.TypeMeta}
	utilruntime.Must(gardencorev1beta1.Convert_core_Shoot_To_v1beta1_Shoot(internal, shoot, nil))
}

func request(shoot *gardencore.Shoot, stored *gardencorev1beta1.Shoot) apiserveradmission.Attributes {
	var old runtime.Object
	operation := apiserveradmission.Create
	if stored != nil {
		old, operation = Internal(stored), apiserveradmission.Update
	}
	return apiserveradmission.NewAttributesRecord(shoot, old, gardencore.Kind("Shoot").WithVersion("v1beta1"), shoot.Namespace, shoot.Name,
		gardencore.Resource("shoots").WithVersion("v1beta1"), "", operation, nil, false, &apiserveruser.DefaultInfo{Name: "owner"})
}
