package machinedriver

import (
	"cmp"
	"context"
	"fmt"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver/powercycle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// CommandName is the subcommand that runs the driver.
const CommandName = "machine-controller"

const (
	collectionInterval = 15 * time.Second
	labelInterval      = 15 * time.Second
	// refusalRetry replaces machine-controller-manager's ten minutes, during which a roll would wait although a server is free
	// again.
	refusalRetry = 10 * time.Second
	// requestTimeout keeps an API server that hangs from stopping the driver's work.
	requestTimeout = 30 * time.Second
)

// AddFlags adds the machine controller's flags. The retry after a refusal gets our default here and not in the sidecar's
// arguments, which an image of another version might not know.
func AddFlags(server *options.MCServer, flags *pflag.FlagSet) {
	server.AddFlags(flags)
	server.ResourceExhaustedRetry.Duration = refusalRetry
	retry := flags.Lookup("resource-exhausted-retry")
	retry.DefValue, retry.Usage = refusalRetry.String(), "How soon an allocation is tried again that metal-api has refused for want of servers, IPs or quota."
}

// Run runs machine-controller-manager's machine controller with the driver. It returns only if it cannot start.
func Run(server *options.MCServer) error {
	logf.SetLogger(klog.Background())
	ctx := context.Background()
	connector := metal.NewConnector(metal.DefaultTimeout)
	// The machine controller serves this registry.
	if err := connector.RegisterMetrics(prometheus.DefaultRegisterer); err != nil {
		return fmt.Errorf("registering the metrics: %w", err)
	}
	seed, err := connect(ctx, server, cmp.Or(server.ControlKubeconfig, server.TargetKubeconfig), server.Namespace)
	if err != nil {
		return fmt.Errorf("connecting to the cluster that holds the Machines: %w", err)
	}
	shoot, err := connect(ctx, server, server.TargetKubeconfig, cache.AllNamespaces)
	if err != nil {
		return fmt.Errorf("connecting to the shoot: %w", err)
	}
	if err := addNodeTemplates(ctx, seed.live, server.Namespace); err != nil {
		return fmt.Errorf("adding node templates to the MachineClasses: %w", err)
	}

	guard := protection.Guard{
		Namespace: server.Namespace,
		Seed:      protection.Clients{Live: seed.live, Cache: seed.GetCache()},
		Shoot:     protection.Clients{Live: shoot.live, Cache: shoot.GetCache()},
	}
	go guard.Run(ctx, seed.GetCache(), shoot.GetCache())

	driver := New(connector, seed.GetEventRecorder(metalv1alpha1.ExtensionName), seed.live, shoot.live, Options{
		CreationTimeout: server.SafetyOptions.MachineCreationTimeout.Duration,
		Nodes:           shoot.GetCache(),
		RefusalLifetime: min(server.ResourceExhaustedRetry.Duration, refusalRetry),
		LabelRetry:      labelInterval,
	})
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := driver.SyncLabels(ctx, seed.GetCache(), server.Namespace); err != nil {
			klog.ErrorS(err, "Could not bring all labels to the servers")
		}
	}, labelInterval)
	go driver.Cycler(server.Namespace, seed.forPowerCycles(), shoot.forPowerCycles()).Run(ctx)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		machines := &machinev1alpha1.MachineList{}
		if err := seed.GetCache().List(ctx, machines); err != nil {
			klog.ErrorS(err, "Could not list the Machines")
			return
		}
		if err := driver.FollowCreationTimeouts(ctx, machines.Items); err != nil {
			klog.ErrorS(err, "Could not pass on a raised creation timeout")
		}
		if err := driver.CollectOrphansIfDue(ctx, server.Namespace, machines.Items); err != nil {
			klog.ErrorS(err, "Could not collect orphans")
		}
	}, collectionInterval)
	return app.Run(server, driver)
}

// connection is a cluster with a cache, which starts to watch a kind when that is first read.
type connection struct {
	cluster.Cluster
	// live bypasses the cache.
	live client.Client
}

func (c connection) forPowerCycles() powercycle.Cluster {
	return powercycle.Cluster{Live: c.live, Cache: c.GetCache(), Events: c.GetEventRecorder(metalv1alpha1.ExtensionName)}
}

// connect builds clients from the machine controller's flags, since that does not share its own with drivers. It makes no
// request.
func connect(ctx context.Context, server *options.MCServer, kubeconfig, namespace string) (connection, error) {
	if kubeconfig == "inClusterConfig" {
		kubeconfig = ""
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return connection{}, err
	}
	config.QPS, config.Burst = server.KubeAPIQPS, int(server.KubeAPIBurst)

	var c connection
	if c.Cluster, err = cluster.New(config, func(options *cluster.Options) {
		options.Scheme = scheme.New()
		options.Cache = cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}, DefaultTransform: protection.Trim}
	}); err != nil {
		return connection{}, err
	}
	bounded := rest.CopyConfig(config)
	bounded.Timeout = requestTimeout
	if c.live, err = client.New(bounded, client.Options{Scheme: c.GetScheme()}); err != nil {
		return connection{}, err
	}
	go func() { utilruntime.HandleError(c.Start(ctx)) }()
	return c, nil
}
