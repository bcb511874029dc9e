package garden

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CredentialsOf returns what a Shoot's binding leads to. Like gardenlet, it copies all keys of an InternalSecret into a Secret.
//
//nolint:staticcheck // Users still have SecretBindings.
func (g *Garden) CredentialsOf(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*corev1.Secret, error) {
	var reference corev1.ObjectReference
	if name := shoot.Spec.CredentialsBindingName; name != nil {
		binding := &securityv1alpha1.CredentialsBinding{}
		if err := g.Client.Get(ctx, client.ObjectKey{Namespace: shoot.Namespace, Name: *name}, binding); err != nil {
			return nil, err
		}
		reference = binding.CredentialsRef
	} else if name := shoot.Spec.SecretBindingName; name != nil {
		binding := &gardencorev1beta1.SecretBinding{}
		if err := g.Client.Get(ctx, client.ObjectKey{Namespace: shoot.Namespace, Name: *name}, binding); err != nil {
			return nil, err
		}
		reference = corev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: binding.SecretRef.Namespace, Name: binding.SecretRef.Name}
	}
	credentials, err := kubernetesutils.GetCredentialsByObjectReference(ctx, g.Client, reference)
	if err != nil {
		return nil, err
	}
	switch credentials := credentials.(type) {
	case *corev1.Secret:
		return credentials, nil
	case *gardencorev1beta1.InternalSecret:
		return &corev1.Secret{ObjectMeta: credentials.ObjectMeta, Data: credentials.Data}, nil
	default:
		return nil, errors.New("the Shoot's binding leads to neither a Secret nor an InternalSecret")
	}
}
