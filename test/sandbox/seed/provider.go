package seed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	webhookcmd "github.com/gardener/gardener/extensions/pkg/webhook/cmd"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// ProviderOptions configures the provider.
type ProviderOptions struct {
	// Config is its configuration file. Nil is an empty one.
	Config *configv1alpha1.ControllerConfiguration
	// Args follow the sandbox's own flags, and so override them.
	Args []string
	Env  map[string]string
}

// Provider says where the running provider is.
type Provider struct {
	// Namespace holds its Deployment, its leader election Lease and its heartbeat.
	Namespace string
	// HealthAddress and MetricsAddress are host:port. They hold for as long as its first Pod exists.
	HealthAddress, MetricsAddress string
	LogFile                       string
}

// ProviderConfig returns a copy of the provider's configuration.
func (s *Seed) ProviderConfig() *configv1alpha1.ControllerConfiguration {
	return cmp.Or(s.Options.Provider.Config.DeepCopy(), &configv1alpha1.ControllerConfiguration{})
}

func (s *Seed) deployProvider(ctx context.Context) error {
	objects, err := providerObjects(s.Options.Provider, s.ProviderConfig(), s.GardenerVersion)
	if err != nil {
		return err
	}
	if err := Create(ctx, s.Client, objects...); err != nil {
		return err
	}
	if err := pods.WaitForDeployment(ctx, s.Client, client.ObjectKey{Namespace: providerNamespace, Name: providerName}); err != nil {
		return err
	}

	s.Provider = Provider{Namespace: providerNamespace, LogFile: s.Kubelet.LogFile(providerNamespace, providerName)}
	if s.Provider.HealthAddress, err = s.providerAddress(ctx, providerHealthPort); err != nil {
		return err
	}
	if s.Provider.MetricsAddress, err = s.providerAddress(ctx, providerMetricsPort); err != nil {
		return err
	}
	return s.waitForProviderWebhooks(ctx)
}

func (s *Seed) providerAddress(ctx context.Context, port int) (string, error) {
	return s.Kubelet.Resolve(ctx, net.JoinHostPort(providerName+"."+providerNamespace, strconv.Itoa(port)))
}

// waitForProviderWebhooks keeps the first shoot from slipping past them: the provider registers them only once it is
// the leader, which can be after it is ready.
func (s *Seed) waitForProviderWebhooks(ctx context.Context) error {
	if _, some := pods.Args(s.Options.Provider.Args).Get(webhookcmd.DisableFlag); some {
		return nil // There may be no webhook to wait for.
	}
	return steps.WaitFor(ctx, "the provider to register its webhooks", func(ctx context.Context) error {
		config := &admissionregistrationv1.MutatingWebhookConfiguration{}
		if err := s.Client.Get(ctx, client.ObjectKey{Name: providerName}, config); err != nil {
			return fmt.Errorf("%w (log: %s)", err, s.Provider.LogFile)
		}
		if slices.ContainsFunc(config.Webhooks, func(w admissionregistrationv1.MutatingWebhook) bool { return len(w.ClientConfig.CABundle) == 0 }) {
			return errors.New("they have no CA bundle")
		}
		return nil
	})
}
