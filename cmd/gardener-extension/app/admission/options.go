// Package admission wires the webhooks of the subcommand admission into one process.
package admission

import (
	"cmp"
	"os"

	controllercmd "github.com/gardener/gardener/extensions/pkg/controller/cmd"
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	webhookcmd "github.com/gardener/gardener/extensions/pkg/webhook/cmd"
	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	admissionwebhook "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/admission"
)

// name is this program's name in Gardener's library, which derives the names of the webhook configurations from it.
const name = "admission-metal"

// Admission is the subcommand admission. Call AddFlags, Complete and Run, in that order.
type Admission struct {
	rest     controllercmd.RESTOptions
	manager  controllercmd.ManagerOptions
	webhooks *webhookcmd.AddToManagerOptions
	options  controllercmd.OptionAggregator
	settings admissionwebhook.Options
}

// New returns an Admission with the defaults, some of which come from the environment.
func New() *Admission {
	a := &Admission{manager: controllercmd.ManagerOptions{
		LeaderElection:          true,
		LeaderElectionID:        controllercmd.LeaderElectionNameID(name),
		LeaderElectionNamespace: os.Getenv("LEADER_ELECTION_NAMESPACE"),
		WebhookServerPort:       443,
		WebhookCertDir:          "/tmp/admission-metal-cert",
	}}
	a.webhooks = webhookcmd.NewAddToManagerOptions(name, "", nil, nil,
		&webhookcmd.ServerOptions{Namespace: os.Getenv("WEBHOOK_CONFIG_NAMESPACE")},
		webhookcmd.NewSwitchOptions(
			webhookcmd.Switch(admissionwebhook.MutatorName, func(mgr manager.Manager) (*extensionswebhook.Webhook, error) {
				return admissionwebhook.NewMutator(mgr, a.settings)
			}),
			webhookcmd.Switch(admissionwebhook.ValidatorName, func(mgr manager.Manager) (*extensionswebhook.Webhook, error) {
				return admissionwebhook.NewValidator(mgr, a.settings)
			}),
			webhookcmd.Switch(admissionwebhook.SecretsValidatorName, admissionwebhook.NewSecretsValidator),
		),
	)
	a.options.Register(&a.rest, &a.manager, a.webhooks)
	return a
}

// AddFlags adds the subcommand's flags.
func (a *Admission) AddFlags(flags *pflag.FlagSet) {
	a.settings.Policy.AddFlags(flags)
	a.options.AddFlags(flags)
}

// Complete checks the flags and the environment. It does not contact a cluster.
func (a *Admission) Complete() (err error) {
	if a.settings.Defaults, err = defaulting.FromEnvironment(os.Environ()); err != nil {
		return err
	}
	// gardener-operator injects this variable.
	a.rest.Kubeconfig = cmp.Or(os.Getenv("GARDEN_KUBECONFIG"), a.rest.Kubeconfig)
	return a.options.Complete()
}

// Logger returns the logger that the flags ask for.
func (a *Admission) Logger() logr.Logger {
	return a.manager.Completed().Logger
}
