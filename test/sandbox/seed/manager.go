package seed

import (
	"context"
	"log/slog"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// newManager returns a manager for those of Gardener's controllers that run in the sandbox's own process. It listens
// on no port.
func newManager(in *cluster.Cluster, log *slog.Logger, watches cache.Options) (manager.Manager, error) {
	return manager.New(in.Config, manager.Options{
		Scheme:  in.Client.Scheme(),
		Logger:  logr.FromSlogHandler(log.Handler()),
		Cache:   watches,
		Metrics: metricsserver.Options{BindAddress: "0"},
		// One process may hold several seeds and gardens.
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
}

// runManager starts a manager. The returned function stops it, and may be called again.
func runManager(controllers manager.Manager) (stop func()) {
	return steps.Background(func(ctx context.Context) {
		if err := controllers.Start(ctx); err != nil {
			controllers.GetLogger().Error(err, "Gardener's controllers have stopped")
		}
	})
}
