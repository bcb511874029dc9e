package seed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	webhookcmd "github.com/gardener/gardener/extensions/pkg/webhook/cmd"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const providerName = "gardener-extension-provider-metal"

// ProviderOptions configures the provider.
type ProviderOptions struct {
	// Registration is the file with the chart. Empty means the example.
	Registration string
	// Config becomes the chart's value config. Nil is an empty one.
	Config *configv1alpha1.ControllerConfiguration
	// Values are further values for the chart, as YAML.
	Values string
}

// Provider says where the running provider is.
type Provider struct {
	// Namespace holds its Deployment, its leader election Lease and its heartbeat.
	Namespace string
	LogFile   string
	// Replica is the first of Replicas.
	Replica
	Replicas []Replica
}

// Replica is one Pod of the provider.
type Replica struct {
	Pod client.ObjectKey
	// HealthAddress and MetricsAddress are host:port. They hold for as long as the Pod exists.
	HealthAddress, MetricsAddress string
}

// ProviderConfig returns the provider's configuration, which may be empty.
func (s *Seed) ProviderConfig() *configv1alpha1.ControllerConfiguration {
	return cmp.Or(s.Options.Provider.Config, &configv1alpha1.ControllerConfiguration{})
}

func (s *Seed) waitForProvider(ctx context.Context) error {
	key, deployment := client.ObjectKey{Namespace: s.providerNamespace(), Name: providerName}, &appsv1.Deployment{}
	if err := steps.WaitFor(ctx, "the provider to be rolled out", func(ctx context.Context) error {
		if err := pods.WaitForDeployment(ctx, s.Client, key); err != nil {
			return steps.Final(err)
		}
		if err := s.Client.Get(ctx, key, deployment); err != nil {
			return err
		}
		return s.findReplicas(ctx, deployment)
	}); err != nil {
		return err
	}
	// With some disabled, there may be none to wait for.
	if slices.ContainsFunc(deployment.Spec.Template.Spec.Containers[0].Args, func(arg string) bool { return strings.HasPrefix(arg, "--"+webhookcmd.DisableFlag) }) {
		return nil
	}
	return s.waitForProviderWebhooks(ctx)
}

// findReplicas sets Provider, unless a rollout is under way.
func (s *Seed) findReplicas(ctx context.Context, deployment *appsv1.Deployment) error {
	running := &corev1.PodList{}
	if err := s.Client.List(ctx, running, client.InNamespace(deployment.Namespace)); err != nil {
		return err
	}
	if err := checkRollout(deployment, running.Items); err != nil {
		return err
	}
	provider := Provider{Namespace: deployment.Namespace, LogFile: s.Kubelet.LogFile(deployment.Namespace, providerName)}
	for _, pod := range running.Items {
		replica := Replica{Pod: client.ObjectKeyFromObject(&pod)}
		var healthErr, metricsErr error
		replica.HealthAddress, healthErr = s.Kubelet.PodAddress(replica.Pod, "health")
		replica.MetricsAddress, metricsErr = s.Kubelet.PodAddress(replica.Pod, "metrics")
		if err := errors.Join(healthErr, metricsErr); err != nil {
			return err
		}
		provider.Replicas = append(provider.Replicas, replica)
		provider.Replica = provider.Replicas[0]
	}
	s.Provider = provider
	return nil
}

// waitForProviderWebhooks waits until the provider has registered its webhooks. It does so only once it is the leader,
// which can be after it is ready. Without the wait, the first shoot's objects might not be mutated.
func (s *Seed) waitForProviderWebhooks(ctx context.Context) error {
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
