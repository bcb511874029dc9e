package images

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/firewallmetrics"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/jumphost"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

// InShoot is ProgramFor for a shoot, where only our own programs run. To a jump host, the nodes are one port on loopback.
// The relay of the firewalls' metrics finds their exporters behind the HTTP proxy whose URL the function returns.
func (c *Catalog) InShoot(nodePort *process.Port, exporters func() string) func(image string) pods.Program {
	return func(image string) pods.Program {
		if baseName(image) != ownImage {
			return nil
		}
		return func(_ context.Context, launch *pods.Launch) error {
			launch.Executable = c.paths[programs.Extension]
			if launch.Args[0] == firewallmetrics.CommandName {
				return moveRelay(launch, exporters())
			}
			launch.Args.Set("node-network", process.Loopback+"/32")
			launch.Args.Set("node-port", strconv.Itoa(nodePort.Number))
			return moveAddress(launch, "bind-address", fmt.Sprintf(":%d", jumphost.Port))
		}
	}
}

func moveRelay(launch *pods.Launch, proxy string) error {
	// Without a proxy, the relay would dial the addresses of the node network.
	if proxy == "" {
		return errors.New("nothing stands in for the firewalls' exporters")
	}
	launch.Env["HTTP_PROXY"] = proxy
	return errors.Join(useKubeconfigVariable(launch), moveAddress(launch, "bind-address", fmt.Sprintf(":%d", firewallmetrics.Port)))
}
