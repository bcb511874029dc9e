package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	oscutils "github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig/utils"
	"gomodules.xyz/jsonpatch/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// osConfigHandler takes the OperatingSystemConfigs, and leaves the other kinds to Gardener's handler. These objects are large
// and we change two fields at most, which that handler would find by decoding, encoding and comparing all of them.
type osConfigHandler struct {
	others admission.Handler
	seed   client.Reader
}

// Handle implements admission.Handler.
func (h osConfigHandler) Handle(ctx context.Context, request admission.Request) admission.Response {
	if request.Kind.Kind != extensionsv1alpha1.OperatingSystemConfigResource {
		return h.others.Handle(ctx, request)
	}
	osc := &extensionsv1alpha1.OperatingSystemConfig{}
	if err := json.Unmarshal(request.Object.Raw, osc); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if osc.DeletionTimestamp != nil {
		return admission.Allowed("")
	}
	kubelet, kubeletErr := awaitCloudController(osc)
	isolation, isolationErr := isolate(ctx, h.seed, osc, request.OldObject.Raw)
	if err := cmp.Or(kubeletErr, isolationErr); err != nil {
		logf.FromContext(ctx).Info("Admission denied", "error", err)
		return admission.Denied(err.Error())
	}
	return admission.Patched("", slices.Concat(kubelet, isolation)...)
}

// awaitCloudController makes nodes wait for metal-ccm to give them their provider ID and addresses.
func awaitCloudController(osc *extensionsv1alpha1.OperatingSystemConfig) ([]jsonpatch.Operation, error) {
	const name = v1beta1constants.OperatingSystemConfigUnitNameKubeletService
	i := slices.IndexFunc(osc.Spec.Units, func(unit extensionsv1alpha1.Unit) bool { return unit.Name == name && unit.Content != nil })
	if i < 0 || osc.Spec.Purpose != extensionsv1alpha1.OperatingSystemConfigPurposeReconcile {
		return nil, nil
	}
	units, before := oscutils.NewUnitSerializer(), *osc.Spec.Units[i].Content
	options, err := units.Deserialize(before)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if start := extensionswebhook.UnitOptionWithSectionAndName(options, "Service", "ExecStart"); start != nil {
		command := extensionswebhook.EnsureStringWithPrefix(extensionswebhook.DeserializeCommandLine(start.Value), "--cloud-provider=", "external")
		start.Value = extensionswebhook.SerializeCommandLine(command, 1, " \\\n    ")
	}
	after, err := units.Serialize(options)
	if err != nil || after == before {
		return nil, err
	}
	return []jsonpatch.Operation{jsonpatch.NewOperation("replace", fmt.Sprintf("/spec/units/%d/content", i), after)}, nil
}
