package audit

import (
	"bytes"
	"context"
	"fmt"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	"github.com/gardener/gardener/pkg/utils/retry"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	"golang.org/x/net/http/httpguts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	tokenKey = "token"
	// The sizes let the credentials of all outputs fit into one Secret.
	maxTokenSize = 8 << 10
	maxCASize    = 64 << 10
	// copyTimeout is how long gardenlet's copies of the Shoot's resources may take. gardenlet does not wait for them.
	copyTimeout = 20 * time.Second
)

// allCredentials returns the credentials by the output's name. In the mode batch a broken output is no error: it keeps
// the credentials that the forwarder has, or else it is turned off.
func (a *actuator) allCredentials(ctx context.Context, cluster *extensionscontroller.Cluster, config metalv1alpha1.AuditConfig) (
	all map[string]audit.Credentials, broken []metalv1alpha1.BrokenAuditOutput, err error,
) {
	all = map[string]audit.Credentials{}
	deadline := time.Now().Add(copyTimeout)
	for _, output := range config.Outputs {
		var cause error
		// The wait's own result adds nothing to the cause.
		_ = retry.Until(ctx, managedresources.IntervalWait, func(ctx context.Context) (bool, error) {
			all[output.Name], cause = a.credentials(ctx, cluster, output)
			return !apierrors.IsNotFound(cause) || time.Now().After(deadline), nil
		})
		if cause == nil {
			continue
		}
		if isBroken := errorcode.IsConfiguration(cause) || apierrors.IsNotFound(cause); !isBroken || !isBatch(config) {
			return nil, nil, fmt.Errorf("output %s: %w", output.Name, cause)
		}
		if all[output.Name], err = audit.DeployedCredentials(ctx, a.seed, cluster.ObjectMeta.Name, output); err != nil {
			return nil, nil, err
		}
		effect := "keeps its former token and CA"
		if all[output.Name].Unusable {
			effect = audit.OutputIsOff
		}
		broken = append(broken, metalv1alpha1.BrokenAuditOutput{Name: output.Name, Message: fmt.Sprintf("%s: %v", effect, cause)})
	}
	return all, broken, nil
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
