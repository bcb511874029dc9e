package images

import (
	"context"
	"errors"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

const firewallWebhookPort = 9443

func (c *Catalog) firewallControllerManager(_ context.Context, launch *pods.Launch) error {
	// It reads the lease's namespace from a fixed path that exists only in a pod.
	launch.Args.DropSwitch("enable-leader-election")
	if url, ok := launch.Args.Get("internal-shoot-api-url"); ok {
		launch.Args.Set("internal-shoot-api-url", launch.HostURL(url))
	}
	if err := errors.Join(
		moveAddress(launch, "metrics-addr", ":2112"),
		moveAddress(launch, "health-addr", ":8081"),
		useKubeconfigVariable(launch),
	); err != nil {
		return err
	}

	if launch.ListenUnchanged(firewallWebhookPort) {
		launch.Executable = c.paths[programs.FirewallControllerManager]
		return nil
	}
	port, err := launch.Listen(firewallWebhookPort)
	if err != nil {
		return err
	}
	launch.Args.Set("webhook-addr", port.Address())
	launch.Executable = c.paths[programs.PortableFirewallManager]
	return nil
}
