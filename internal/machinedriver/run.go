package machinedriver

import (
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// CommandName is the subcommand that runs the driver.
const CommandName = "machine-controller"

// Run runs machine-controller-manager's machine controller with the driver. It returns only if it cannot start.
func Run(server *options.MCServer) error {
	return app.Run(server, New(metal.NewConnector(metal.DefaultTimeout)))
}
