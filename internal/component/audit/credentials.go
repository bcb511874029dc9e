package audit

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Credentials belong to one output. The token and the CA may each be empty.
type Credentials struct {
	Token, CA []byte
	// Unusable turns the output off. The forwarder counts its events as dropped.
	Unusable bool
}

// DeployedCredentials returns those that the forwarder has for an output. They are unusable if it has none, or has them
// for another receiver, or if the output needs a token or a CA that it did not need then.
func DeployedCredentials(ctx context.Context, seed client.Reader, namespace string, output metalv1alpha1.AuditOutput) (Credentials, error) {
	files := &corev1.Secret{}
	if err := seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: Name}, files); client.IgnoreNotFound(err) != nil {
		return Credentials{}, fmt.Errorf("reading the audit forwarder's Secret: %w", err)
	}
	var config auditforwarder.Config
	_ = json.Unmarshal(files.Data[configKey], &config) // A forwarder that is not deployed has no outputs.
	for _, deployed := range config.Outputs {
		if deployed.Name == output.Name && deployed.Type == output.Type && deployed.URL == output.URL && !deployed.Off &&
			(deployed.TokenFile != "") == (output.TokenResourceName != "") && (deployed.CAFile != "") == (output.CAResourceName != "") {
			return Credentials{Token: files.Data[deployed.TokenFile], CA: files.Data[deployed.CAFile]}, nil
		}
	}
	return Credentials{Unusable: true}, nil
}
