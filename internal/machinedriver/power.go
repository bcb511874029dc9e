package machinedriver

import (
	"context"
	"errors"
	"time"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver/powercycle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// bootOrderWait leaves ten seconds after each boot order. metal-bmc tries a second time after three.
const bootOrderWait = 30 * time.Second

// Cycler returns what power-cycles the servers of the shoot with that namespace, using the driver's credentials.
func (d *Driver) Cycler(namespace string, seed, shoot powercycle.Cluster) *powercycle.Cycler {
	return &powercycle.Cycler{Namespace: namespace, Seed: seed, Shoot: shoot, BootOrderWait: bootOrderWait, Connect: func(ctx context.Context) (*metal.Client, metal.Owner, error) {
		class, err := d.openAny(ctx, namespace)
		if err != nil {
			return nil, metal.Owner{}, err
		} else if class == nil {
			return nil, metal.Owner{}, errors.New("the shoot has no MachineClass")
		}
		return class.api, class.owner, nil
	}}
}
