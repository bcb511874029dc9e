package machinedriver

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// extendBootstrapToken makes the token in the user data last for the Machine's time to join. The token keeps its value,
// because an allocation whose reply was lost may carry it too.
func (d *Driver) extendBootstrapToken(ctx context.Context, machine *machinev1alpha1.Machine, userData string) error {
	id := bootstrapTokenID(machine.Name)
	if !strings.Contains(userData, id+".") {
		return nil
	}
	secret := &corev1.Secret{}
	if err := d.shoot.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: bootstraputil.BootstrapTokenSecretName(id)}, secret); err != nil {
		return fmt.Errorf("reading the bootstrap token: %w", err)
	}
	if !strings.Contains(userData, bootstraputil.TokenFromIDAndSecret(id, string(secret.Data[bootstrapapi.BootstrapTokenSecretKey]))) {
		return errors.New("the bootstrap token has been replaced")
	}
	needed := time.Now().Add(d.joinTime(machine))
	if expiry, err := time.Parse(time.RFC3339, string(secret.Data[bootstrapapi.BootstrapTokenExpirationKey])); err == nil && needed.Sub(expiry) <= negligibleWait {
		return nil
	}

	// Gardener lets the driver create and delete secrets in the shoot, but not update them.
	if err := d.shoot.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}); err != nil {
		return fmt.Errorf("renewing the bootstrap token: %w", err)
	}
	secret.ObjectMeta = metav1.ObjectMeta{Namespace: secret.Namespace, Name: secret.Name}
	secret.Data[bootstrapapi.BootstrapTokenExpirationKey] = []byte(needed.Add(extensionStep).Format(time.RFC3339))
	mayPass := func(err error) bool { return !apierrors.IsAlreadyExists(err) }
	if err := retry.OnError(retry.DefaultBackoff, mayPass, func() error { return d.shoot.Create(ctx, secret) }); err != nil {
		return fmt.Errorf("renewing the bootstrap token: %w", err)
	}
	return nil
}

// bootstrapTokenID follows machine-controller-manager, which encodes the first three of the name's last five characters.
func bootstrapTokenID(machineName string) string {
	suffix := machineName[max(len(machineName)-5, 0):]
	return hex.EncodeToString([]byte(suffix[:min(len(suffix), 3)]))
}
