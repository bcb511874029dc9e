package admission

import (
	"context"
	"errors"
	"fmt"
	"os"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenerhealthz "github.com/gardener/gardener/pkg/healthz"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/gardener-extension/app/managers"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/ratelimit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version"
)

// Run serves until the context ends or the leadership is lost.
func (a *Admission) Run(ctx context.Context) error {
	a.Logger().Info("Starting admission", "version", version.Get())
	if unknown := a.settings.Defaults.Unknown; len(unknown) > 0 {
		a.Logger().Info("Ignoring variables that override no default", "variables", unknown)
	}

	runtimeConfig, err := runtimeClusterConfig()
	if err != nil {
		return err
	}
	options := managers.Options(&a.manager, scheme.NewForGarden())
	options.LeaderElectionConfig = runtimeConfig
	// A cache of Secrets would hold every project's credentials, and a garden has very many namespaces.
	options.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{
		&corev1.Secret{}, &corev1.Namespace{},
		&admissionregistrationv1.MutatingWebhookConfiguration{}, &admissionregistrationv1.ValidatingWebhookConfiguration{},
	}}
	mgr, err := manager.New(ratelimit.WithDefaults(a.rest.Completed().Config), options)
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}

	// These informers start now, so that their sync delays readiness and not the first request.
	for _, profile := range []client.Object{&gardencorev1beta1.CloudProfile{}, &gardencorev1beta1.NamespacedCloudProfile{}} {
		if _, err := mgr.GetCache().GetInformer(ctx, profile); err != nil {
			return fmt.Errorf("watching the garden's profiles: %w", err)
		}
	}
	runtimeCluster, err := a.addRuntimeCluster(mgr, runtimeConfig)
	if err != nil {
		return fmt.Errorf("connecting to the runtime cluster: %w", err)
	}
	if _, err := a.webhooks.Completed().AddToManager(ctx, mgr, runtimeCluster); err != nil {
		return fmt.Errorf("adding the webhooks: %w", err)
	}
	if err := managers.AddProbes(mgr); err != nil {
		return fmt.Errorf("adding the probes: %w", err)
	}
	return mgr.Start(ctx)
}

// runtimeClusterConfig returns nil unless the pod runs outside the garden, whose API server is then a virtual one.
func runtimeClusterConfig() (*rest.Config, error) {
	kubeconfig := os.Getenv("SOURCE_KUBECONFIG")
	if os.Getenv("SOURCE_CLUSTER") == "" && kubeconfig == "" {
		return nil, nil
	}
	if kubeconfig == "" {
		return rest.InClusterConfig()
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("SOURCE_KUBECONFIG: %w", err)
	}
	return config, nil
}

// addRuntimeCluster returns the cluster that keeps the webhooks' certificates, or nil if that is the garden.
func (a *Admission) addRuntimeCluster(mgr manager.Manager, config *rest.Config) (cluster.Cluster, error) {
	if config == nil {
		return nil, nil
	}
	runtimeCluster, err := cluster.New(config, func(options *cluster.Options) {
		options.Logger = mgr.GetLogger()
		options.Cache.DefaultNamespaces = map[string]cache.Config{a.webhooks.Server.Namespace: {}}
	})
	if err != nil {
		return nil, err
	}
	return runtimeCluster, errors.Join(
		mgr.Add(runtimeCluster),
		mgr.AddReadyzCheck("source-informer-sync", gardenerhealthz.NewCacheSyncHealthz(runtimeCluster.GetCache())),
	)
}
