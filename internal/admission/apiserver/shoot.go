package apiserver

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardencoreinformers "github.com/gardener/gardener/pkg/client/core/informers/externalversions"
	shootmutator "github.com/gardener/gardener/plugin/pkg/shoot/mutator"
	"github.com/gardener/gardener/plugin/pkg/shoot/resourcereservation"
	shootvalidator "github.com/gardener/gardener/plugin/pkg/shoot/validator"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/tools/cache"
)

// shootPlugins are in a garden with one project. Each request brings its own profile.
type shootPlugins struct {
	mutator     *shootmutator.MutateShoot
	reservation *resourcereservation.ResourceReservation
	validator   *shootvalidator.ValidateShoot
	profiles    cache.Store
	requests    atomic.Uint64
}

// forShoots sets the plugins up only once, because their packages keep every informer that they were ever given.
var forShoots = sync.OnceValue(func() *shootPlugins {
	informers := gardencoreinformers.NewSharedInformerFactory(nil, 0)
	utilruntime.Must(informers.Core().V1beta1().Projects().Informer().GetStore().Add(&gardencorev1beta1.Project{
		ObjectMeta: metav1.ObjectMeta{Name: "project"}, Spec: gardencorev1beta1.ProjectSpec{Namespace: new(Namespace)},
	}))
	p := &shootPlugins{
		mutator: shootmutator.New(),
		// By default, a garden reserves fixed amounts for the kubelet.
		reservation: resourcereservation.New(false, labels.Everything()).(*resourcereservation.ResourceReservation),
		validator:   shootvalidator.New(),
		profiles:    informers.Core().V1beta1().CloudProfiles().Informer().GetStore(),
	}
	connect(informers, p.mutator, p.reservation, p.validator)
	return p
})

// Default does to a Shoot's spec what gardener-apiserver does before it calls a webhook: the API's defaults, and the
// plugins ShootMutator and ShootResourceReservation. stored is nil for a new Shoot, and the profile may be nil.
//
// After a refusal the Shoot still has all defaults that could be found. Validate names the fields that lack one.
func Default(shoot, stored *gardencorev1beta1.Shoot, profile *gardencorev1beta1.CloudProfileSpec) error {
	gardencorev1beta1.SetObjectDefaults_Shoot(shoot)
	p := forShoots()
	attributes, done := p.request(shoot, stored, cmp.Or(profile, &gardencorev1beta1.CloudProfileSpec{}))
	defer done()
	refusal := errors.Join(
		Guard(func() error { return p.mutator.Admit(context.Background(), attributes, nil) }),
		Guard(func() error { return p.reservation.Admit(context.Background(), attributes, nil) }),
	)

	// Only these two parts are taken. A Shoot that is sent as new may be an export, which must not gain the
	// annotations or the automatic rotation of a creation.
	var defaulted gardencorev1beta1.ShootSpec
	utilruntime.Must(gardencorev1beta1.Convert_core_ShootSpec_To_v1beta1_ShootSpec(&attributes.GetObject().(*gardencore.Shoot).Spec, &defaulted, nil))
	shoot.Spec.Kubernetes, shoot.Spec.Provider.Workers = defaulted.Kubernetes, defaulted.Provider.Workers
	if profile == nil {
		return nil
	}
	for i := range shoot.Spec.Provider.Workers {
		machine := &shoot.Spec.Provider.Workers[i].Machine
		machine.Image = cmp.Or(machine.Image, &gardencorev1beta1.ShootMachineImage{Version: new("")})
	}
	return refusal
}

// Validate runs the plugin ShootValidator on a defaulted Shoot, without the checks that need a seed, a binding or a
// Secret. stored is nil for a new Shoot.
func Validate(shoot, stored *gardencorev1beta1.Shoot, profile *gardencorev1beta1.CloudProfileSpec) field.ErrorList {
	p := forShoots()
	attributes, done := p.request(shoot, stored, profile)
	defer done()
	withoutReferences(attributes.GetObject().(*gardencore.Shoot))
	if stored != nil {
		withoutReferences(attributes.GetOldObject().(*gardencore.Shoot))
	}
	errs := Check(func() field.ErrorList {
		return fieldErrors(p.validator.Validate(context.Background(), attributes, nil))
	})
	for _, err := range errs {
		// Gardener quotes the whole image here, with its providerConfig.
		if i := strings.LastIndex(err.Detail, "}: machine image "); i >= 0 && strings.HasSuffix(err.Field, ".machine.image") {
			err.Detail = err.Detail[i+len("}: "):]
			// Another version cures all but the architecture, and our own rules name the version too.
			if !strings.Contains(err.Detail, "CPU architecture") {
				err.Field += ".version"
			}
		}
	}
	return errs
}

// request puts copies of the Shoots into the plugins' garden, and the profile under a name of its own until done is called.
func (p *shootPlugins) request(shoot, stored *gardencorev1beta1.Shoot, spec *gardencorev1beta1.CloudProfileSpec) (_ admission.Attributes, done func()) {
	profile := &gardencorev1beta1.CloudProfile{ObjectMeta: metav1.ObjectMeta{Name: strconv.FormatUint(p.requests.Add(1), 10)}, Spec: *spec}
	utilruntime.Must(p.profiles.Add(profile))
	done = func() { utilruntime.Must(p.profiles.Delete(profile)) }
	place := func(versioned *gardencorev1beta1.Shoot) *gardencore.Shoot {
		placed := Internal(versioned)
		placed.Namespace, placed.Name, placed.Spec.SeedName = Namespace, "shoot", nil
		placed.Spec.CloudProfileName, placed.Spec.CloudProfile = nil, &gardencore.CloudProfileReference{Name: profile.Name} //nolint:staticcheck // Gardens still have the field.
		return placed
	}

	sent := place(shoot)
	if stored != nil {
		return request("Shoot", sent, place(stored)), done
	}
	sent.Status, sent.DeletionTimestamp = gardencore.ShootStatus{}, nil
	return request("Shoot", sent, nil), done
}

// withoutReferences removes what the validator would look up in a garden, and what it could compute with for ever.
func withoutReferences(shoot *gardencore.Shoot) {
	shoot.Spec.SecretBindingName, shoot.Spec.CredentialsBindingName = nil, nil //nolint:staticcheck // Gardens still have the field.
	delete(shoot.Annotations, v1beta1constants.AnnotationAuthenticationIssuer)
	delete(shoot.Annotations, v1beta1constants.AnnotationMigrationLiveMigrate)
	if server := shoot.Spec.Kubernetes.KubeAPIServer; server != nil {
		server.AdmissionPlugins = nil
	}
	for i := range shoot.Spec.Provider.Workers {
		// Our own rules refuse a volume, and every zone but one. Two zones are enough to show a duplicate.
		pool := &shoot.Spec.Provider.Workers[i]
		pool.Volume, pool.Zones = nil, pool.Zones[:min(len(pool.Zones), 2)]
	}
}

// Internal returns a copy of a Shoot in the form that gardener-apiserver's code works on.
func Internal(shoot *gardencorev1beta1.Shoot) *gardencore.Shoot {
	internal := &gardencore.Shoot{}
	utilruntime.Must(gardencorev1beta1.Convert_v1beta1_Shoot_To_core_Shoot(shoot.DeepCopy(), internal, nil))
	return internal
}
