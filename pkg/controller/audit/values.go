package audit

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// values writes nothing, so that a refusal changes nothing. It leaves out the credentials and the certificates.
func (a *actuator) values(ctx context.Context, object *extensionsv1alpha1.Extension, cluster *extensionscontroller.Cluster) (audit.Values, error) {
	values := audit.Values{Namespace: object.Namespace, EgressCIDRs: a.Config.AllowedEgressCIDRs}
	apiServer, err := audit.ReadAPIServer(ctx, a.seed, object.Namespace)
	if err != nil {
		return values, err
	}
	if err := a.checkNoOtherWebhook(ctx, cluster, apiServer); err != nil {
		return values, err
	}
	// A shoot on its way into hibernation still sends events.
	values.Hibernated = shoot.PhaseOf(cluster.Shoot).WantsHibernation() && (!apiServer.IsConnected() || apiServer.IsScaledDown())

	var report validation.Report
	if values.Config, report = validation.ReadAuditConfig(cluster.Shoot, object.Spec.ProviderConfig); len(report.Errors) > 0 {
		return values, errorcode.Configuration(report.Errors)
	}
	references, err := a.Images.For(cluster.Shoot.Spec.Kubernetes.Version)
	values.Image = references[images.Extension]
	return values, err
}

func (a *actuator) checkNoOtherWebhook(ctx context.Context, cluster *extensionscontroller.Cluster, apiServer audit.APIServer) error {
	if hasOther, err := shoot.GetsExtension(ctx, a.seed, cluster, validation.OtherAuditExtension); err != nil {
		return err
	} else if hasOther {
		return errorcode.Configurationf("the shoot also has the extension %q, and an API server has one audit webhook; disable one of the two", validation.OtherAuditExtension)
	}
	if apiServer.HasOtherWebhook() {
		return errorcode.Configurationf("the API server already has another audit webhook; reconcile the shoot with neither, and then add %s", metalv1alpha1.AuditExtensionType)
	}
	return nil
}

func isBatch(config metalv1alpha1.AuditConfig) bool {
	return config.WebhookMode == "" || config.WebhookMode == metalv1alpha1.AuditModeBatch
}
