// Package managers sets up the controller-runtime managers of the provider and of admission alike.
package managers

import (
	"errors"

	controllercmd "github.com/gardener/gardener/extensions/pkg/controller/cmd"
	gardenerhealthz "github.com/gardener/gardener/pkg/healthz"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Options returns the options that the completed flags ask for.
func Options(flags *controllercmd.ManagerOptions, scheme *runtime.Scheme) manager.Options {
	options := flags.Completed().Options()
	options.Scheme = scheme
	options.LeaderElectionReleaseOnCancel = true
	return options
}

// AddProbes serves /healthz, and /readyz once the informers that exist have synced and the webhooks answer.
func AddProbes(mgr manager.Manager) error {
	return errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddHealthzCheck("informer-sync",
			gardenerhealthz.NewCacheSyncHealthzWithDeadline(mgr.GetLogger(), clock.RealClock{}, mgr.GetCache(), gardenerhealthz.DefaultCacheSyncDeadline)),
		mgr.AddReadyzCheck("informer-sync", gardenerhealthz.NewCacheSyncHealthz(mgr.GetCache())),
		mgr.AddReadyzCheck("webhook-server", mgr.GetWebhookServer().StartedChecker()),
	)
}
