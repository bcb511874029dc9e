package shoot

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corevalidation "github.com/gardener/gardener/pkg/utils/validation/kubernetes/core"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// DecodeStored fills into from an embedded object, and leaves it empty if there is none. It ignores unknown fields,
// because stored objects still carry fields that were removed from the API.
func DecodeStored(raw *runtime.RawExtension, into runtime.Object) error {
	if raw == nil || len(raw.Raw) == 0 {
		return nil
	}
	return decoding.Leniently(raw.Raw, into)
}

func decodeInfrastructureConfig(raw *runtime.RawExtension) (metalv1alpha1.InfrastructureConfig, error) {
	var config metalv1alpha1.InfrastructureConfig
	switch err := DecodeStored(raw, &config); {
	case err != nil:
		return config, errorcode.Configurationf("%s: %w", InfrastructureConfigPath, err)
	case config.ProjectID == "":
		return config, errorcode.Configurationf("%s.projectID is required", InfrastructureConfigPath)
	case config.PartitionID == "":
		return config, errorcode.Configurationf("%s.partitionID is required", InfrastructureConfigPath)
	}
	return config, nil
}

func decodeControlPlaneConfig(raw *runtime.RawExtension) (metalv1alpha1.ControlPlaneConfig, error) {
	var config metalv1alpha1.ControlPlaneConfig
	if err := DecodeStored(raw, &config); err != nil {
		return config, errorcode.Configurationf("%s: %w", ControlPlaneConfigPath, err)
	}
	return config, nil
}

const (
	// MinPowerCycleAfter leaves a server the time to boot, so that a power cycle does not interrupt an ordinary reboot.
	MinPowerCycleAfter = 5 * time.Minute
	// BootTime is how long a reboot may take. The firmware of a large server takes many minutes.
	BootTime = 15 * time.Minute
	// DefaultHealthTimeout replaces Gardener's ten minutes, with which a slow reboot would cost a node its local volumes.
	DefaultHealthTimeout = 7 * 24 * time.Hour
)

// DecodeWorkerConfig reads a pool's stored providerConfig. Admission once accepted anything there, so an error must stop
// nothing: the result then holds the fields that are usable, and the others are unset.
func DecodeWorkerConfig(raw *runtime.RawExtension) (metalv1alpha1.WorkerConfig, error) {
	var config metalv1alpha1.WorkerConfig
	err := DecodeStored(raw, &config)
	return config, errors.Join(err, DropUnusable(nil, &config).ToAggregate())
}

// DropUnusable unsets the values of a WorkerConfig that are out of range, and returns an error for each.
func DropUnusable(path *field.Path, config *metalv1alpha1.WorkerConfig) (errs field.ErrorList) {
	placements := []metalv1alpha1.Placement{metalv1alpha1.PlacementCluster, metalv1alpha1.PlacementPool}
	if config.Placement != "" && !slices.Contains(placements, config.Placement) {
		errs = append(errs, field.NotSupported(path.Child("placement"), string(config.Placement), placements))
		config.Placement = ""
	}
	if after := config.PowerCycleAfter; after != nil && after.Duration < MinPowerCycleAfter {
		errs = append(errs, field.Invalid(path.Child("powerCycleAfter"), after.Duration.String(),
			fmt.Sprintf("must be at least %.0fm, so that a server has the time to reboot", MinPowerCycleAfter.Minutes())))
		config.PowerCycleAfter = nil
	}
	if config.NodeTemplate == nil {
		return errs
	}
	capacity := config.NodeTemplate.Capacity
	for _, name := range slices.Sorted(maps.Keys(capacity)) {
		switch path, amount := path.Child("nodeTemplate", "capacity").Key(string(name)), capacity[name]; {
		case !corevalidation.IsExtendedResourceName(name):
			errs = append(errs, field.Invalid(path, string(name), "must be an extended resource, such as example.com/fpga; cpu, gpu and memory come from the profile's machine type"))
		case amount.Sign() < 0 || amount.CmpInt64(amount.Value()) != 0:
			errs = append(errs, field.Invalid(path, amount.String(), "must be a whole number, and not negative"))
		default:
			continue
		}
		delete(capacity, name)
	}
	return errs
}

// UsableWorkerConfig is DecodeWorkerConfig for callers that leave the report to admission and the Worker controller.
func UsableWorkerConfig(raw *runtime.RawExtension) metalv1alpha1.WorkerConfig {
	config, _ := DecodeWorkerConfig(raw)
	return config
}
