package images

import (
	"context"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

const (
	machineControllerManagerPort = 10258
	machineDriverPort            = 10259
)

func (c *Catalog) machineControllerManager(_ context.Context, launch *pods.Launch) error {
	launch.Executable = c.paths[programs.MachineControllerManager]
	return moveMachineController(launch, machineControllerManagerPort)
}

// moveMachineController rewrites the flags that machine-controller-manager and its drivers have in common.
func moveMachineController(launch *pods.Launch, defaultPort int32) error {
	if value, _ := launch.Args.Get("control-kubeconfig"); value == "inClusterConfig" {
		kubeconfig, err := launch.InClusterKubeconfig()
		if err != nil {
			return err
		}
		launch.Args.Set("control-kubeconfig", kubeconfig)
	}
	launch.Args.Set("address", process.Loopback)
	_, err := movePort(launch, "port", defaultPort)
	return err
}
