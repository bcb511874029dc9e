package shoot

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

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

// MinPowerCycleAfter leaves a server the time to boot, so that a power cycle does not interrupt an ordinary reboot.
const MinPowerCycleAfter = 5 * time.Minute

// DecodeWorkerConfig reads a pool's stored providerConfig. Admission once accepted anything there, so an error must stop
// nothing: the result then holds the fields that are usable, and the others are unset.
func DecodeWorkerConfig(raw *runtime.RawExtension) (metalv1alpha1.WorkerConfig, error) {
	var config metalv1alpha1.WorkerConfig
	err := DecodeStored(raw, &config)
	if after := config.PowerCycleAfter; after != nil && after.Duration < MinPowerCycleAfter {
		config.PowerCycleAfter = nil
		err = errors.Join(err, fmt.Errorf("powerCycleAfter: must be at least %s", MinPowerCycleAfter))
	}
	return config, err
}
