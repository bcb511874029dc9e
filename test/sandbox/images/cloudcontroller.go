package images

import (
	"context"
	"errors"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

const cloudControllerPort = 10258

func (c *Catalog) cloudController(_ context.Context, launch *pods.Launch) error {
	// The Pod of a shoot that a test has left behind would otherwise start and fail for as long as the seed runs.
	if !launch.HostServiceIsUp(v1beta1constants.DeploymentNameKubeAPIServer) {
		return errors.New("the shoot's API server is down")
	}
	launch.Executable = c.paths[programs.CloudController]
	launch.Args.Set("bind-address", process.Loopback)
	_, err := movePort(launch, "secure-port", cloudControllerPort)
	return err
}
