package images

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	resourcemanagerconfigv1alpha1 "github.com/gardener/gardener/pkg/apis/config/resourcemanager/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

// resourceManager has its addresses and paths in its configuration file, so it gets a rewritten copy.
func (c *Catalog) resourceManager(_ context.Context, launch *pods.Launch) error {
	launch.Executable = c.paths[programs.ResourceManager]

	mounted, ok := launch.Args.Get("config")
	if !ok {
		return errors.New("the flag config is missing")
	}
	content, err := os.ReadFile(mounted)
	if err != nil {
		return err
	}
	config := &resourcemanagerconfigv1alpha1.ResourceManagerConfiguration{}
	if err := yaml.UnmarshalStrict(content, config); err != nil {
		return err
	}

	for _, server := range []*resourcemanagerconfigv1alpha1.Server{config.Server.HealthProbes, config.Server.Metrics, &config.Server.Webhooks.Server} {
		if server == nil {
			return errors.New("the configuration must name the health and metrics ports")
		}
		port, err := launch.Listen(server.Port)
		if err != nil {
			return err
		}
		server.BindAddress, server.Port = process.Loopback, int32(port.Number)
	}
	// Only one replica ever runs. Its lease would cost a write every two seconds, and a wait after each restart.
	config.LeaderElection.LeaderElect = new(false)
	config.Server.Webhooks.TLS.ServerCertDir = launch.HostPath(config.Server.Webhooks.TLS.ServerCertDir)
	if err := useKubeconfigVariable(launch); err != nil {
		return err
	}
	if target := config.TargetClientConnection; target != nil && target.Kubeconfig != "" {
		target.Kubeconfig = launch.HostPath(target.Kubeconfig)
	} else {
		// The seed's own resource manager has its cluster as the target too.
		launch.Env["TARGET_KUBECONFIG"] = launch.Env["KUBECONFIG"]
	}

	if content, err = yaml.Marshal(config); err != nil {
		return err
	}
	rewritten := filepath.Join(launch.Dir(), "config.yaml")
	launch.Args.Set("config", rewritten)
	return os.WriteFile(rewritten, content, 0o600)
}
