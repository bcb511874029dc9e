// Command metal-ccm stands in for the program of that name, which cannot be had as a Go module. Like the real one it
// is a provider on k8s.io/cloud-provider, so that framework reads its flags, elects its leader, answers its probes and
// runs its node and service controllers.
package main

import (
	"context"
	"maps"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	cloudprovider "k8s.io/cloud-provider"
	"k8s.io/cloud-provider/app"
	"k8s.io/cloud-provider/app/config"
	"k8s.io/cloud-provider/names"
	"k8s.io/cloud-provider/options"
	"k8s.io/component-base/cli"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"
)

func main() {
	frameworkOptions, err := options.NewCloudControllerManagerOptions()
	if err != nil {
		klog.Exit(err)
	}
	frameworkOptions.KubeCloudShared.CloudProvider.Name = providerName

	provider := &cloud{}
	controllers := maps.Clone(app.DefaultInitFuncConstructors)
	controllers[healthControllerName] = app.ControllerInitFuncConstructor{Constructor: provider.healthController}

	command := app.NewCloudControllerManagerCommand(frameworkOptions, func(*config.CompletedConfig) cloudprovider.Interface { return provider },
		controllers, names.CCMControllerAliases(), cliflag.NamedFlagSets{}, wait.NeverStop)
	command.PreRunE = func(*cobra.Command, []string) error {
		ctx := context.Background()
		if err := provider.connect(ctx); err != nil {
			return err
		}
		return prepareStart(ctx, frameworkOptions.Generic.ClientConnection.Kubeconfig, frameworkOptions.Generic.LeaderElection)
	}
	os.Exit(cli.Run(command))
}
