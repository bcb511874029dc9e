package validation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// OtherAuditExtension is the type of gardener-extension-audit, which also sets the API server's one audit webhook.
	OtherAuditExtension = "audit"

	maxAuditOutputs  = 8
	maxAuditReplicas = 10
)

// ReadAuditConfig decodes and checks the providerConfig of a shoot's metal-audit. An output without a name gets its type.
func ReadAuditConfig(object *gardencorev1beta1.Shoot, raw *runtime.RawExtension) (config metalv1alpha1.AuditConfig, report Report) {
	path := extensionConfigPath(object, metalv1alpha1.AuditExtensionType)
	report = embedded{path, "AuditConfig", MaxShootConfigSize}.decode(raw, &config, &config.TypeMeta, func(r *Report) {
		checkOneOf(r, path.Child("webhookMode"), config.WebhookMode, metalv1alpha1.AuditModeBatch, metalv1alpha1.AuditModeBlocking, metalv1alpha1.AuditModeBlockingStrict)
		if replicas := config.Replicas; replicas != nil && (*replicas < 1 || *replicas > maxAuditReplicas) {
			r.Add(field.Invalid(path.Child("replicas"), *replicas, validation.InclusiveRangeError(1, maxAuditReplicas)))
		}
		r.checkOutputs(path.Child("outputs"), config.Outputs, object.Spec.Resources)
	})
	return config, report
}

func (s *decodedShoot) checkAudit(r *Report, index int) {
	_, report := ReadAuditConfig(s.Shoot, s.Spec.Extensions[index].ProviderConfig)
	r.Merge(report)
	if shoot.HasExtension(s.Shoot, OtherAuditExtension) {
		r.Add(field.Forbidden(extensionPath(index), fmt.Sprintf("cannot run beside the extension %q: an API server has one audit webhook", OtherAuditExtension)))
	}
	if v1beta1helper.GetShootAuditPolicyConfigMapName(s.Spec.Kubernetes.KubeAPIServer) == "" {
		r.Warn(field.NewPath("spec", "kubernetes", "kubeAPIServer", "auditConfig", "auditPolicy"),
			"is not set, and Gardener's default policy logs nothing, so metal-audit has no event to forward")
	}
}

func (r *Report) checkOutputs(path *field.Path, outputs []metalv1alpha1.AuditOutput, resources []gardencorev1beta1.NamedResourceReference) {
	if len(outputs) == 0 {
		r.Add(field.Required(path, "needs at least one output"))
	}
	if len(outputs) > maxAuditOutputs {
		r.Add(field.TooMany(path, len(outputs), maxAuditOutputs))
		return
	}
	types := []string{string(metalv1alpha1.AuditOutputStdout), string(metalv1alpha1.AuditOutputSplunk), string(metalv1alpha1.AuditOutputHTTPS)}
	names, hasStdout := unique{}, false
	for i := range outputs {
		output, path := &outputs[i], path.Index(i)
		if !r.Choose(path.Child("type"), string(output.Type), types, "the types") {
			continue
		}
		output.Name = cmp.Or(output.Name, string(output.Type))
		if r.checkName(path.Child("name"), output.Name, validation.IsDNS1123Label) {
			names.check(r, path.Child("name"), output.Name)
		}
		if output.Index != "" && output.Type != metalv1alpha1.AuditOutputSplunk {
			r.Add(field.Forbidden(path.Child("index"), "only a splunk output has an index"))
		}
		if output.Type != metalv1alpha1.AuditOutputStdout {
			r.checkReceiver(path, *output, resources)
			continue
		}
		if output.URL+output.TokenResourceName+output.CAResourceName != "" {
			r.Add(field.Forbidden(path, "a stdout output has no url, token or CA"))
		}
		if hasStdout {
			r.Add(field.Forbidden(path.Child("type"), "there is only one standard output"))
		}
		hasStdout = true
	}
}

func (r *Report) checkReceiver(path *field.Path, output metalv1alpha1.AuditOutput, resources []gardencorev1beta1.NamedResourceReference) {
	if strings.HasPrefix(output.URL, "https://") {
		r.Add(CheckEndpoint(path.Child("url"), output.URL)...)
	} else {
		r.Add(field.Invalid(path.Child("url"), field.OmitValueType{}, "must begin with https://"))
	}
	ofKinds := func(kinds ...string) (names []string) {
		for _, resource := range resources {
			if resource.ResourceRef.APIVersion == "v1" && slices.Contains(kinds, resource.ResourceRef.Kind) {
				names = append(names, resource.Name)
			}
		}
		return names
	}
	if output.TokenResourceName != "" || output.Type == metalv1alpha1.AuditOutputSplunk {
		r.Choose(path.Child("tokenResourceName"), output.TokenResourceName, ofKinds("Secret"), "the Secrets in spec.resources")
	}
	if output.CAResourceName != "" {
		r.Choose(path.Child("caResourceName"), output.CAResourceName, ofKinds("Secret", "ConfigMap"), "the Secrets and ConfigMaps in spec.resources")
	}
}
