package garden

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

const (
	domain = "sandbox.test"
	// workerlessServiceCIDR is for the shoots that our admission gives no networks.
	workerlessServiceCIDR = "10.248.0.0/18"
)

// AddSeed registers a Seed with its status. It takes no Shoots before ScheduleTo.
func (g *Garden) AddSeed(ctx context.Context, object *gardencorev1beta1.Seed) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1beta1constants.GardenNamespace, Name: "dns"}}
	// Without the Lease, gardener-controller-manager takes the seed's gardenlet for dead.
	leases := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: gardencorev1beta1.GardenerSeedLeaseNamespace}}
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: leases.Name, Name: object.Name},
		Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())},
	}
	if err := seed.Create(ctx, g.Client, secret, leases, lease); err != nil {
		return err
	}
	credentials := corev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: secret.Namespace, Name: secret.Name}
	status := object.Status
	object = object.DeepCopy()
	object.Spec.DNS = gardencorev1beta1.SeedDNS{
		Provider: &gardencorev1beta1.SeedDNSProvider{Type: dnsType, CredentialsRef: &credentials},
		Internal: &gardencorev1beta1.SeedDNSProviderConfig{Type: dnsType, Domain: "internal." + domain, CredentialsRef: credentials},
		Defaults: []gardencorev1beta1.SeedDNSProviderConfig{{Type: dnsType, Domain: domain, CredentialsRef: credentials}},
	}
	object.Spec.Ingress = &gardencorev1beta1.Ingress{
		Domain:     "ingress." + domain,
		Controller: gardencorev1beta1.IngressController{Kind: v1beta1constants.IngressKindNginx},
	}
	// A control plane that is to survive the loss of a zone needs three.
	object.Spec.Provider.Zones = []string{"a", "b", "c"}
	object.Spec.Networks.ShootDefaults = &gardencorev1beta1.ShootNetworks{Services: new(workerlessServiceCIDR)}
	if err := createWithRetries(ctx, g.Client, object); err != nil {
		return fmt.Errorf("registering the seed: %w", err)
	}
	patch := client.MergeFrom(object.DeepCopy())
	object.Status = status
	if err := g.Client.Status().Patch(ctx, object, patch); err != nil {
		return fmt.Errorf("reporting the seed's status: %w", err)
	}
	return g.authorizeExtensions(ctx, object.Name)
}

// ScheduleTo reports a Seed as ready, after which gardener-scheduler binds Shoots to it.
func (g *Garden) ScheduleTo(ctx context.Context, seedName string) error {
	object, now := &gardencorev1beta1.Seed{ObjectMeta: metav1.ObjectMeta{Name: seedName}}, metav1.Now()
	patch := client.StrategicMergeFrom(object.DeepCopy())
	object.Status.LastOperation = &gardencorev1beta1.LastOperation{
		Type: gardencorev1beta1.LastOperationTypeReconcile, State: gardencorev1beta1.LastOperationStateSucceeded, Progress: 100, LastUpdateTime: now,
	}
	object.Status.Conditions = []gardencorev1beta1.Condition{{
		Type: gardencorev1beta1.GardenletReady, Status: gardencorev1beta1.ConditionTrue, Reason: "SandboxRunning", LastTransitionTime: now, LastUpdateTime: now,
	}}
	return g.Client.Status().Patch(ctx, object, patch)
}
