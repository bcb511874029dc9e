package images

import (
	"context"
	"fmt"
	"strconv"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/jumphost"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

// InShoot is ProgramFor for a shoot, where only jump hosts run. To them, the nodes are one port on loopback.
func (c *Catalog) InShoot(nodePort *process.Port) func(image string) pods.Program {
	return func(image string) pods.Program {
		if baseName(image) != ownImage {
			return nil
		}
		return func(_ context.Context, launch *pods.Launch) error {
			launch.Executable = c.paths[programs.Extension]
			launch.Args.Set("node-network", process.Loopback+"/32")
			launch.Args.Set("node-port", strconv.Itoa(nodePort.Number))
			return moveAddress(launch, "bind-address", fmt.Sprintf(":%d", jumphost.Port))
		}
	}
}
