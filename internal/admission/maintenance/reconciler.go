package maintenance

import (
	"context"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	shootmaintenance "github.com/gardener/gardener/pkg/controllermanager/controller/shoot/maintenance"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	testclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// emptyGarden answers the calls that a garden with one Shoot has no special answer for.
var emptyGarden = sync.OnceValue(func() client.WithWatch {
	kinds := scheme.NewForGarden()
	// The builder's own tracker takes long to set up.
	tracker := clienttesting.NewObjectTracker(kinds, serializer.NewCodecFactory(kinds).UniversalDecoder())
	return fake.NewClientBuilder().WithScheme(kinds).WithObjectTracker(tracker).Build()
})

// garden holds one Shoot and its profile for Gardener's maintenance reconciler.
type garden struct {
	*Forecaster
	shoot   *gardencorev1beta1.Shoot
	profile *validation.Profile
	// changed is true once the Shoot has another spec.
	changed bool
}

// maintain runs Gardener's reconciler once. Afterwards the garden's Shoot has the operations that the maintenance starts,
// and the report in status.lastMaintenance.
func (f *Forecaster) maintain(shoot *gardencorev1beta1.Shoot, profile *validation.Profile, at time.Time) (*garden, error) {
	g := &garden{Forecaster: f, shoot: shoot.DeepCopy(), profile: profile}
	g.shoot.Status.LastMaintenance = nil
	metav1.SetMetaDataAnnotation(&g.shoot.ObjectMeta, v1beta1constants.GardenerOperation, v1beta1constants.ShootOperationMaintain)
	reconciler := &shootmaintenance.Reconciler{
		Client:   interceptor.NewClient(emptyGarden(), interceptor.Funcs{Get: g.get, Create: g.create, Update: g.update, SubResourcePatch: g.patchStatus}),
		Clock:    testclock.NewFakeClock(at),
		Recorder: &events.FakeRecorder{},
	}
	// The reconciler relies on fields that every Shoot in a garden has, and a file may lack.
	return g, apiserver.Guard(func() error {
		_, err := reconciler.Reconcile(logr.NewContext(context.Background(), logr.Discard()), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(shoot)})
		return err
	})
}

func (g *garden) get(ctx context.Context, others client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	switch object := object.(type) {
	case *gardencorev1beta1.Shoot:
		g.shoot.DeepCopyInto(object)
	case *gardencorev1beta1.CloudProfile:
		object.Name, object.Spec = key.Name, g.profile.Spec
	case *gardencorev1beta1.NamespacedCloudProfile:
		object.Status.CloudProfileSpec = g.profile.Spec
	case *gardencorev1beta1.SecretBinding: //nolint:staticcheck // A forced update to Kubernetes 1.34 replaces the binding.
		object.Provider = &gardencorev1beta1.SecretBindingProvider{Type: metalv1alpha1.ProviderType} //nolint:staticcheck // As above.
	default:
		return others.Get(ctx, key, object, options...)
	}
	return nil
}

// create accepts the CredentialsBinding that replaces a SecretBinding.
func (*garden) create(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error {
	return nil
}

// update runs admission in the dry run, with which the reconciler tries each change. Its real update has the same spec.
func (g *garden) update(_ context.Context, _ client.WithWatch, object client.Object, options ...client.UpdateOption) error {
	updated := object.(*gardencorev1beta1.Shoot)
	if len((&client.UpdateOptions{}).ApplyOptions(options).DryRun) == 0 {
		g.shoot.Annotations = updated.Annotations
		return nil
	}
	defaulting.KeepInPlaceImages(updated, g.shoot, g.profile)
	g.Defaults.Apply(updated, g.shoot, g.profile)
	if equality.Semantic.DeepEqual(updated.Spec, g.shoot.Spec) {
		return nil
	}
	if err := Admit(g.Policy, updated, g.shoot, g.profile); err != nil {
		return err
	}
	g.shoot.Spec, g.changed = updated.Spec, true
	return nil
}

func (g *garden) patchStatus(_ context.Context, _ client.Client, _ string, object client.Object, _ client.Patch, _ ...client.SubResourcePatchOption) error {
	g.shoot.Status.LastMaintenance = object.(*gardencorev1beta1.Shoot).Status.LastMaintenance.DeepCopy()
	return nil
}
