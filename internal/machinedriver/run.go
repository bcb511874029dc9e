package machinedriver

import (
	"cmp"
	"context"
	"fmt"

	machinescheme "github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned/scheme"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"github.com/prometheus/client_golang/prometheus"
	eventsv1client "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/events"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// CommandName is the subcommand that runs the driver.
const CommandName = "machine-controller"

// Run runs machine-controller-manager's machine controller with the driver. It returns only if it cannot start.
func Run(server *options.MCServer) error {
	connector := metal.NewConnector(metal.DefaultTimeout)
	// The machine controller serves this registry.
	if err := connector.RegisterMetrics(prometheus.DefaultRegisterer); err != nil {
		return fmt.Errorf("registering the metrics: %w", err)
	}
	config, err := controlConfig(server)
	if err != nil {
		return fmt.Errorf("connecting to the cluster that holds the Machines: %w", err)
	}
	if err := addNodeTemplates(context.Background(), config, server.Namespace); err != nil {
		return fmt.Errorf("adding node templates to the MachineClasses: %w", err)
	}
	recorder, err := startRecorder(config)
	if err != nil {
		return fmt.Errorf("starting to record events: %w", err)
	}
	return app.Run(server, New(connector, recorder))
}

// controlConfig reads the flags as the machine controller does, which keeps its own clients from drivers.
func controlConfig(server *options.MCServer) (*rest.Config, error) {
	kubeconfig := cmp.Or(server.ControlKubeconfig, server.TargetKubeconfig)
	if kubeconfig == "inClusterConfig" {
		kubeconfig = ""
	}
	return clientcmd.BuildConfigFromFlags("", kubeconfig)
}

func startRecorder(config *rest.Config) (events.EventRecorder, error) {
	sink, err := eventsv1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: sink})
	return broadcaster.NewRecorder(machinescheme.Scheme, metalv1alpha1.ExtensionName), broadcaster.StartRecordingToSinkWithContext(context.Background())
}
