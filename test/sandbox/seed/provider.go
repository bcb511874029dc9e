package seed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	webhookcmd "github.com/gardener/gardener/extensions/pkg/webhook/cmd"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/charts"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const (
	providerName      = "gardener-extension-provider-metal"
	providerNamespace = "extension-provider-metal"
)

// ProviderOptions configures the provider.
type ProviderOptions struct {
	// Registration is the file with the chart. Empty means the example.
	Registration string
	// Config becomes the chart's value config. Nil is an empty one.
	Config *configv1alpha1.ControllerConfiguration
	// Values are further values for the chart, as YAML.
	Values string
	// GardenAccess returns a Secret with a kubeconfig and a token for the garden. It is nil for a seed without one.
	GardenAccess func(ctx context.Context, seedName string) (*corev1.Secret, error)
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

// InstallProvider installs or updates the provider as gardenlet does, through a ManagedResource, and returns when all
// its Pods are ready.
func (s *Seed) InstallProvider(ctx context.Context, options ProviderOptions) error {
	registration, err := charts.ReadRegistration(options.Registration)
	if err != nil {
		return err
	}
	config, err := ConfigValues(options.Config)
	if err != nil {
		return err
	}
	gardener, err := s.gardenletValues()
	if err != nil {
		return err
	}
	rendered, err := registration.Installation(providerNamespace, s.Version, config, options.Values, gardener).Render()
	if err != nil {
		return err
	}

	if err := Create(ctx, s.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: providerNamespace, Labels: map[string]string{
		v1beta1constants.GardenRole:          v1beta1constants.GardenRoleExtension,
		"pod-security.kubernetes.io/enforce": registration.Registration.Annotations[v1beta1constants.AnnotationPodSecurityEnforce],
	}}}); err != nil {
		return err
	}
	manifests := rendered.AsSecretData()
	if options.GardenAccess != nil && ptr.Deref(registration.Deployment.InjectGardenKubeconfig, false) {
		if err := s.injectGardenAccess(ctx, options, manifests); err != nil {
			return fmt.Errorf("giving the provider access to the garden: %w", err)
		}
	}
	key := client.ObjectKey{Namespace: v1beta1constants.GardenNamespace, Name: registration.Registration.Name}
	// The resource manager writes the status at any time.
	if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		return managedresources.CreateForSeed(ctx, s.Client, key.Namespace, key.Name, false, manifests)
	}); err != nil {
		return err
	}
	if err := steps.WaitFor(ctx, "the provider's chart to be applied", func(ctx context.Context) error {
		resource := &resourcesv1alpha1.ManagedResource{}
		if err := s.Client.Get(ctx, key, resource); err != nil {
			return err
		}
		return health.CheckManagedResourceApplied(resource)
	}); err != nil {
		return err
	}
	return s.waitForProvider(ctx)
}

func (s *Seed) injectGardenAccess(ctx context.Context, options ProviderOptions, manifests map[string][]byte) error {
	access, err := options.GardenAccess(ctx, s.Options.Name)
	if err != nil {
		return err
	}
	access.Namespace = providerNamespace
	if err := Create(ctx, s.Client, access); err != nil {
		return err
	}
	return gardenerutils.MutateObjectsInSecretData(manifests, providerNamespace, []string{appsv1.GroupName}, func(object runtime.Object) error {
		return gardenerutils.InjectGenericGardenKubeconfig(object, access.Name, access.Name, gardenerutils.VolumeMountPathGenericKubeconfig)
	})
}

func (s *Seed) waitForProvider(ctx context.Context) error {
	key, deployment := client.ObjectKey{Namespace: providerNamespace, Name: providerName}, &appsv1.Deployment{}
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

// waitForProviderWebhooks keeps the first shoot from slipping past them: the provider registers them only once it is
// the leader, which can be after it is ready.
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
