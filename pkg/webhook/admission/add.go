// Package admission defaults and validates the garden's objects of type metal.
package admission

import (
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// The names by which operators disable the webhooks.
const (
	MutatorName          = "mutator"
	ValidatorName        = "validator"
	SecretsValidatorName = "secrets.validator"
)

// bindingSubresource is the only way to change a Shoot's seed.
const bindingSubresource = "binding"

const providerLabel = v1beta1constants.LabelExtensionProviderTypePrefix + metalv1alpha1.ProviderType

// Options configure the webhooks.
type Options struct {
	Defaults *defaulting.Settings
	Policy   validation.Policy
}

// NewMutator returns the webhook that completes Shoots and the status of NamespacedCloudProfiles.
func NewMutator(mgr manager.Manager, options Options) (*extensionswebhook.Webhook, error) {
	return newWebhook(mgr, providerLabel, extensionswebhook.Args{
		Name: MutatorName,
		Path: "/webhooks/mutate",
		Mutators: map[extensionswebhook.Mutator][]extensionswebhook.Type{
			&mutator{garden: newGarden(mgr), defaults: options.Defaults}: {
				{Obj: &gardencorev1beta1.Shoot{}},
				{Obj: &gardencorev1beta1.NamespacedCloudProfile{}, Subresource: new("status")},
			},
		},
	})
}

// NewValidator returns the webhook that checks Shoots, profiles and bindings.
func NewValidator(mgr manager.Manager, options Options) (*extensionswebhook.Webhook, error) {
	return newWebhook(mgr, providerLabel, extensionswebhook.Args{
		Name: ValidatorName,
		Path: "/webhooks/validate",
		Validators: map[extensionswebhook.Validator][]extensionswebhook.Type{
			&validator{garden: newGarden(mgr), policy: options.Policy, defaults: options.Defaults}: {
				{Obj: &gardencorev1beta1.Shoot{}},
				{Obj: &gardencorev1beta1.Shoot{}, Subresource: new(bindingSubresource)},
				{Obj: &gardencorev1beta1.CloudProfile{}},
				{Obj: &gardencorev1beta1.NamespacedCloudProfile{}},
				{Obj: &gardencorev1beta1.SecretBinding{}}, //nolint:staticcheck // Gardens still have them.
				{Obj: &securityv1alpha1.CredentialsBinding{}},
			},
		},
	})
}

// NewSecretsValidator returns the webhook that checks the secrets which Gardener has labelled as bound to this provider.
func NewSecretsValidator(mgr manager.Manager) (*extensionswebhook.Webhook, error) {
	return newWebhook(mgr, v1beta1constants.LabelShootProviderPrefix+metalv1alpha1.ProviderType, extensionswebhook.Args{
		Name: SecretsValidatorName,
		Path: "/webhooks/validate/secrets",
		Validators: map[extensionswebhook.Validator][]extensionswebhook.Type{
			&validator{garden: newGarden(mgr)}: {{Obj: &corev1.Secret{}}, {Obj: &gardencorev1beta1.InternalSecret{}}},
		},
	})
}

func newWebhook(mgr manager.Manager, label string, args extensionswebhook.Args) (*extensionswebhook.Webhook, error) {
	// For the library, TargetSeed is the cluster to which mgr is connected. Here that is the garden.
	args.Target = extensionswebhook.TargetSeed
	args.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{label: "true"}}
	webhook, err := extensionswebhook.New(mgr, args)
	if err != nil {
		return nil, err
	}
	webhook.Webhook.Handler = reportingHandler{next: webhook.Webhook.Handler}
	return webhook, nil
}
