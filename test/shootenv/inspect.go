package shootenv

import (
	"context"
	"net/http"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// FirewallDeployment returns nil if there is none.
func (e *Env) FirewallDeployment(ctx context.Context) *firewallv2.FirewallDeployment {
	GinkgoHelper()
	return must(firewall.Get(ctx, e.Seed, e.Namespace))
}

// FirewallSets returns the shoot's sets.
func (e *Env) FirewallSets(ctx context.Context) []firewallv2.FirewallSet {
	GinkgoHelper()
	return must(firewall.ListSets(ctx, e.Seed, e.Namespace))
}

// Firewalls returns the shoot's Firewall objects.
func (e *Env) Firewalls(ctx context.Context) []firewallv2.Firewall {
	GinkgoHelper()
	return must(firewall.List(ctx, e.Seed, e.Namespace))
}

// Webhooks returns an empty configuration under the name of firewall-controller-manager's.
func (e *Env) Webhooks() *admissionregistrationv1.MutatingWebhookConfiguration {
	return &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: firewallmanager.WebhookConfigurationName(e.Namespace)}}
}

// EditFirewall changes the firewall's configuration in the Shoot.
func (e *Env) EditFirewall(edit func(*metalv1alpha1.Firewall)) {
	GinkgoHelper()
	Expect(e.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) { edit(&config.Firewall) })).To(Succeed())
}

// Hibernate sets the Shoot's spec.hibernation.enabled.
func (e *Env) Hibernate(enabled bool) {
	e.Shoot.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: &enabled}
}

// Refuse makes metal-api answer an operation with an error, until the returned function is called.
func (e *Env) Refuse(operation metalsim.Operation, message string) (allow func()) {
	return e.Metal.Inject(metalsim.Fault{Operation: operation, Effect: metalsim.Error(http.StatusUnprocessableEntity, message)})
}

// Changes returns the allocations and frees of servers that metal-api has carried out since its calls were last reset.
func (e *Env) Changes() (changes []metalsim.Operation) {
	for _, call := range e.Metal.Calls() {
		if call.Status == http.StatusOK && slices.Contains([]metalsim.Operation{metalsim.AllocateFirewall, metalsim.AllocateMachine, metalsim.FreeMachine}, call.Operation) {
			changes = append(changes, call.Operation)
		}
	}
	return changes
}

// Events returns the provider's events in this seed so far.
func (e *Env) Events() []string {
	for len(e.Recorder.Events) > 0 {
		e.events = append(e.events, <-e.Recorder.Events)
	}
	return e.events
}

// Event matches an event that holds all the fragments, of which one is usually its reason.
func Event(fragments ...string) types.GomegaMatcher {
	var matchers []types.GomegaMatcher
	for _, fragment := range fragments {
		matchers = append(matchers, ContainSubstring(fragment))
	}
	return And(matchers...)
}
