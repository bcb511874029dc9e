package admission_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenertest "github.com/gardener/gardener/pkg/utils/test"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	webhookadmission "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/admission"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestAdmission(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	RunSpecs(t, "Admission")
}

var exampleShoot, profile = fakegarden.Shoot(), fakegarden.Profile()

// The garden that has only the profile.
var withProfile webhooks

var _ = BeforeSuite(func() {
	withProfile = newWebhooks(fakegarden.StoredProfile(profile))
})

// webhooks are ours, in a garden that holds some objects.
type webhooks struct {
	mutator, validator, secrets *extensionswebhook.Webhook
}

// newWebhooks adds the example Shoot's binding to the objects, with credentials that have no limits.
func newWebhooks(objects ...client.Object) webhooks {
	GinkgoHelper()
	objects = append(credentials("metal", "unlimited", "{}"), objects...)
	gardenScheme := scheme.NewForGarden()
	// The builder's own tracker takes far longer to set up than a spec takes to run.
	tracker := clienttesting.NewObjectTracker(gardenScheme, serializer.NewCodecFactory(gardenScheme).UniversalDecoder())
	garden := fake.NewClientBuilder().WithScheme(gardenScheme).WithObjectTracker(tracker).WithObjects(objects...).Build()
	mgr := gardenertest.FakeManager{Client: garden, APIReader: garden, Scheme: gardenScheme}

	settings, settingsErr := defaulting.FromEnvironment(nil)
	options := admission.Options{Defaults: settings, Policy: validation.Policy{RequireTenant: true}}
	mutator, mutatorErr := admission.NewMutator(mgr, options)
	validator, validatorErr := admission.NewValidator(mgr, options)
	secrets, secretsErr := admission.NewSecretsValidator(mgr)
	Expect(errors.Join(settingsErr, mutatorErr, validatorErr, secretsErr)).To(Succeed())
	return webhooks{mutator, validator, secrets}
}

// requestFor returns the request that creates an object, or updates it if stored is not nil.
func requestFor(m, stored fixture.Manifest) admissionv1.AdmissionRequest {
	request := admissionv1.AdmissionRequest{
		Kind: metav1.GroupVersionKind(fakegarden.Decode[metav1.TypeMeta](m).GroupVersionKind()), Operation: admissionv1.Create,
		Object: runtime.RawExtension{Raw: m}, OldObject: runtime.RawExtension{Raw: stored},
	}
	if stored != nil {
		request.Operation = admissionv1.Update
	}
	return request
}

func send(webhook *extensionswebhook.Webhook, request admissionv1.AdmissionRequest) webhookadmission.Response {
	return webhook.Webhook.Handler.Handle(context.Background(), webhookadmission.Request{AdmissionRequest: request})
}

// refusedFields is empty for an accepted object.
func refusedFields(response webhookadmission.Response) (fields []string) {
	GinkgoHelper()
	if response.Allowed {
		return nil
	}
	Expect(response.Result.Details).NotTo(BeNil(), "refused without naming fields: %s", response.Result.Message)
	for _, cause := range response.Result.Details.Causes {
		fields = append(fields, cause.Field)
	}
	return fields
}

// apply takes a Shoot through Gardener's own steps and our webhooks, in the garden's order. It returns the Shoot as
// it would be stored, and the warnings. stored is nil for a new Shoot.
func apply(m, stored fixture.Manifest) (fixture.Manifest, []string) {
	GinkgoHelper()
	shoot, old := fakegarden.Decode[gardencorev1beta1.Shoot](m), fakegarden.Decode[gardencorev1beta1.Shoot](stored)
	Expect(apiserver.Default(shoot, old, &fakegarden.StoredProfile(profile).Spec)).To(Succeed())
	m = fixture.Raw(shoot).Raw

	mutated := send(withProfile.mutator, requestFor(m, stored))
	Expect(refusedFields(mutated)).To(BeEmpty())
	patch, err := jsonpatch.DecodePatch(fixture.Raw(mutated.Patches).Raw)
	Expect(err).NotTo(HaveOccurred())
	m, err = patch.Apply(m)
	Expect(err).NotTo(HaveOccurred())

	if shoot = fakegarden.Decode[gardencorev1beta1.Shoot](m); old != nil {
		fakegarden.PrepareForUpdate(shoot, old)
	}
	m = fixture.Raw(shoot).Raw
	validated := send(withProfile.validator, requestFor(m, stored))
	Expect(refusedFields(validated)).To(BeEmpty())
	return m, append(mutated.Warnings, validated.Warnings...)
}

// storedShoot returns a stored Shoot whose last operation has the state. It has no last operation if the state is empty.
func storedShoot(state string, edits ...string) fixture.Manifest {
	GinkgoHelper()
	stored, _ := apply(exampleShoot.With(edits...), nil)
	stored = stored.With("/metadata/creationTimestamp = '2026-01-01T00:00:00Z'")
	// An update without changes adds the fields that Gardener fills in only when it stores a Shoot.
	stored, _ = apply(stored, stored)
	if state == "" {
		return stored
	}
	return stored.With("/status/lastOperation = {type: Reconcile, state: " + state + "}")
}

func metadataOf(m fixture.Manifest) metav1.ObjectMeta {
	return fakegarden.Decode[metav1.PartialObjectMetadata](m).ObjectMeta
}

func warns(warnings []string, text string) bool {
	return slices.ContainsFunc(warnings, func(warning string) bool { return strings.Contains(warning, text) })
}
