package controlplane

import (
	"context"
	"fmt"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	oscutils "github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig/utils"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const kubeletUnit = v1beta1constants.OperatingSystemConfigUnitNameKubeletService

// mutator changes the OperatingSystemConfigs, and passes the other kinds on to Gardener's generic mutator. That one has no
// hook for the providerConfig. It also encodes the kubelet's configuration again, which drops the fields of a newer Gardener.
type mutator struct {
	generic extensionswebhook.Mutator
	seed    client.Reader
}

func (m mutator) Mutate(ctx context.Context, object, oldObject client.Object) error {
	osc, ok := object.(*extensionsv1alpha1.OperatingSystemConfig)
	if !ok {
		return m.generic.Mutate(ctx, object, oldObject)
	}
	if osc.DeletionTimestamp != nil {
		return nil
	}
	if err := ensureExternalCloudProvider(osc); err != nil {
		return fmt.Errorf("%s: %w", kubeletUnit, err)
	}
	old, _ := oldObject.(*extensionsv1alpha1.OperatingSystemConfig)
	return ensureIsolation(ctx, m.seed, osc, old)
}

// ensureExternalCloudProvider makes nodes wait for metal-ccm to give them their provider ID and addresses.
func ensureExternalCloudProvider(osc *extensionsv1alpha1.OperatingSystemConfig) error {
	kubelet := extensionswebhook.UnitWithName(osc.Spec.Units, kubeletUnit)
	if kubelet == nil || kubelet.Content == nil || osc.Spec.Purpose != extensionsv1alpha1.OperatingSystemConfigPurposeReconcile {
		return nil
	}
	serializer := oscutils.NewUnitSerializer()
	options, err := serializer.Deserialize(*kubelet.Content)
	if err != nil {
		return err
	}
	if start := extensionswebhook.UnitOptionWithSectionAndName(options, "Service", "ExecStart"); start != nil {
		command := extensionswebhook.EnsureStringWithPrefix(extensionswebhook.DeserializeCommandLine(start.Value), "--cloud-provider=", "external")
		start.Value = extensionswebhook.SerializeCommandLine(command, 1, " \\\n    ")
	}
	*kubelet.Content, err = serializer.Serialize(options)
	return err
}
