// Package images knows which container images are real programs in the sandbox, and what each needs rewritten to run
// outside a pod.
package images

import (
	"fmt"
	"net"
	"path"
	"strconv"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

const ownImage = "gardener-extension-provider-metal"

// Catalog maps images to programs.
type Catalog struct {
	paths programs.Paths
}

// NewCatalog returns a Catalog of the given executables.
func NewCatalog(paths programs.Paths) *Catalog {
	return &Catalog{paths: paths}
}

// ProgramFor returns the program that stands for an image, whatever its registry and version, or nil.
func (c *Catalog) ProgramFor(image string) pods.Program {
	switch baseName(image) {
	case "resource-manager":
		return c.resourceManager
	case "machine-controller-manager":
		return c.machineControllerManager
	case "firewall-controller-manager":
		return c.firewallControllerManager
	case "metal-ccm":
		return c.cloudController
	case ownImage:
		return c.extension
	default:
		return nil
	}
}

// baseName returns the last element of an image's repository.
func baseName(image string) string {
	image, _, _ = strings.Cut(image, "@")
	name, _, _ := strings.Cut(path.Base(image), ":")
	return name
}

// moveAddress moves the listener that a host:port flag describes to loopback. The default is the program's own.
func moveAddress(launch *pods.Launch, flag, defaultAddress string) error {
	address, ok := launch.Args.Get(flag)
	if !ok {
		address = defaultAddress
	}
	if address == "0" {
		return nil // The listener is turned off.
	}
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("flag %s: %w", flag, err)
	}
	number, err := strconv.ParseInt(port, 10, 32)
	if err != nil {
		return fmt.Errorf("flag %s: %w", flag, err)
	}
	hostPort, err := launch.Listen(int32(number))
	if err != nil {
		return err
	}
	launch.Args.Set(flag, hostPort.Address())
	return nil
}

// movePort is moveAddress for a flag that holds only the port. It returns the port inside the container.
func movePort(launch *pods.Launch, flag string, defaultPort int32) (int32, error) {
	containerPort := defaultPort
	if value, ok := launch.Args.Get(flag); ok {
		number, err := strconv.ParseInt(value, 10, 32)
		if err != nil {
			return 0, fmt.Errorf("flag %s: %w", flag, err)
		}
		containerPort = int32(number)
	}
	hostPort, err := launch.Listen(containerPort)
	if err != nil {
		return 0, err
	}
	launch.Args.Set(flag, strconv.Itoa(hostPort.Number))
	return containerPort, nil
}

// useKubeconfigVariable replaces the in-cluster configuration of a program that prefers KUBECONFIG to it.
func useKubeconfigVariable(launch *pods.Launch) (err error) {
	launch.Env["KUBECONFIG"], err = launch.InClusterKubeconfig()
	return err
}
