package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	extensionscmd "github.com/gardener/gardener/extensions/pkg/controller/cmd"
	webhookcmd "github.com/gardener/gardener/extensions/pkg/webhook/cmd"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

const defaultWebhookPort = 443

// extension runs our own binary with the subcommand that its first argument names.
func (c *Catalog) extension(_ context.Context, launch *pods.Launch) error {
	launch.Executable = c.paths[programs.Extension]
	if len(launch.Args) == 0 {
		return errors.New("the container names no subcommand")
	}
	switch subcommand := launch.Args[0]; subcommand {
	case "provider":
		return moveExtensionServers(launch)
	case "admission":
		return moveAdmission(launch)
	case machinedriver.CommandName:
		// The sandbox is shorter of CPU than of memory.
		delete(launch.Env, "GOGC")
		return moveMachineController(launch, machineDriverPort)
	case auditforwarder.CommandName:
		return moveAuditForwarder(launch)
	default:
		return fmt.Errorf("the sandbox does not know the subcommand %q", subcommand)
	}
}

// moveAdmission moves the servers to loopback, and replaces the in-cluster access to the runtime cluster, which admission has beside the garden's.
func moveAdmission(launch *pods.Launch) error {
	if err := moveExtensionServers(launch); err != nil {
		return err
	}
	if launch.Env["SOURCE_CLUSTER"] != "" {
		launch.Env["SOURCE_KUBECONFIG"] = cmp.Or(launch.Env["SOURCE_KUBECONFIG"], launch.Env["KUBECONFIG"])
	}
	return nil
}

// moveExtensionServers rewrites the flags of Gardener's extension library.
func moveExtensionServers(launch *pods.Launch) error {
	containerPort, err := movePort(launch, extensionscmd.WebhookServerPortFlag, defaultWebhookPort)
	if err != nil {
		return err
	}
	// Without this flag, the webhook configuration would name the moved port in place of the Service's.
	if _, ok := launch.Args.Get(webhookcmd.ServicePortFlag); !ok {
		launch.Args.Set(webhookcmd.ServicePortFlag, strconv.Itoa(int(containerPort)))
	}
	launch.Args.Set(extensionscmd.WebhookServerHostFlag, process.Loopback)
	if _, ok := launch.Args.Get(extensionscmd.WebhookCertDirFlag); !ok {
		launch.Args.Set(extensionscmd.WebhookCertDirFlag, launch.Dir())
	}
	return errors.Join(
		moveAddress(launch, extensionscmd.MetricsBindAddressFlag, ":8080"),
		moveAddress(launch, extensionscmd.HealthBindAddressFlag, ":8081"),
		useKubeconfigVariable(launch),
	)
}
