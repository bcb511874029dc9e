package audit

import (
	"bytes"
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	"golang.org/x/net/http/httpguts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	tokenKey = "token"
	// The sizes let the credentials of all outputs fit into one Secret.
	maxTokenSize = 8 << 10
	maxCASize    = 64 << 10
)

// values writes nothing, so that a refusal changes nothing. It leaves out the certificates.
func (a *actuator) values(ctx context.Context, object *extensionsv1alpha1.Extension, cluster *extensionscontroller.Cluster) (audit.Values, error) {
	values := audit.Values{Namespace: object.Namespace, EgressCIDRs: a.Config.AllowedEgressCIDRs, Credentials: map[string]audit.Credentials{}}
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
	for _, output := range values.Config.Outputs {
		if values.Credentials[output.Name], err = a.credentials(ctx, cluster, output); err != nil {
			return values, fmt.Errorf("output %s: %w", output.Name, err)
		}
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

func (a *actuator) credentials(ctx context.Context, cluster *extensionscontroller.Cluster, output metalv1alpha1.AuditOutput) (credentials audit.Credentials, err error) {
	if name := output.TokenResourceName; name != "" {
		if credentials.Token, err = a.referenced(ctx, cluster, name, tokenKey, maxTokenSize); err != nil {
			return credentials, err
		}
		if !httpguts.ValidHeaderFieldValue(string(credentials.Token)) {
			return credentials, errorcode.Configurationf("the key %q of the resource %q holds more than one line of text", tokenKey, name)
		}
	}
	if name := output.CAResourceName; name != "" {
		if credentials.CA, err = a.referenced(ctx, cluster, name, secretsutils.DataKeyCertificateCA, maxCASize); err != nil {
			return credentials, err
		}
		if _, err := cert.ParseCertsPEM(credentials.CA); err != nil {
			return credentials, errorcode.Configurationf("the key %q of the resource %q: %w", secretsutils.DataKeyCertificateCA, name, err)
		}
	}
	return credentials, nil
}

// referenced reads a key of gardenlet's copy of one of the Shoot's resources. The validation has checked that it is listed.
func (a *actuator) referenced(ctx context.Context, cluster *extensionscontroller.Cluster, name, key string, maxSize int) ([]byte, error) {
	reference := &v1beta1helper.GetResourceByName(cluster.Shoot.Spec.Resources, name).ResourceRef
	secret, configMap := &corev1.Secret{}, &corev1.ConfigMap{}
	var object client.Object = secret
	if reference.Kind == "ConfigMap" {
		object = configMap
	}
	if err := extensionscontroller.GetObjectByReference(ctx, a.seed, reference, cluster.ObjectMeta.Name, object); err != nil {
		return nil, fmt.Errorf("reading the resource %q: %w", name, err)
	}
	// Editors end a file with a line break, and some begin it with a byte order mark.
	value := bytes.TrimSpace(bytes.TrimPrefix(append(secret.Data[key], configMap.Data[key]...), []byte("\ufeff")))
	if len(value) == 0 || len(value) > maxSize {
		return nil, errorcode.Configurationf("the resource %q needs the key %q, with 1 to %d bytes", name, key, maxSize)
	}
	return value, nil
}
