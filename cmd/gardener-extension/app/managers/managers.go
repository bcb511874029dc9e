// Package role holds what the roles that run a controller-runtime manager have in common.
package role

import (
	"errors"

	controllercmd "github.com/gardener/gardener/extensions/pkg/controller/cmd"
	gardenerhealthz "github.com/gardener/gardener/pkg/healthz"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// ManagerOptions returns the options that the completed flags ask for.
func ManagerOptions(flags *controllercmd.ManagerOptions, scheme *runtime.Scheme) manager.Options {
	options := flags.Completed().Options()
	options.Scheme = scheme
	options.LeaderElectionReleaseOnCancel = true
	// Controller names are unique per process, which would rule out two managers in one.
	options.Controller.SkipNameValidation = new(true)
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
