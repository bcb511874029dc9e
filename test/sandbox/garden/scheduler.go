package garden

import (
	"context"
	"errors"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

const (
	domain = "sandbox.test"
	// workerlessServiceCIDR is for the shoots that our admission gives no networks.
	workerlessServiceCIDR = "10.248.0.0/18"
	rescheduleDelay       = 5 * time.Second
)

// AddSeed registers a Seed with its status.
func (g *Garden) AddSeed(ctx context.Context, object *gardencorev1beta1.Seed) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1beta1constants.GardenNamespace, Name: "dns"}}
	if err := seed.Create(ctx, g.Client, secret); err != nil {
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
	object.Status = status
	if err := g.Client.Status().Update(ctx, object); err != nil {
		return fmt.Errorf("reporting the seed's status: %w", err)
	}
	return g.authorizeExtensions(ctx, object.Name)
}

// ScheduleTo binds every Shoot to a Seed from now on.
func (g *Garden) ScheduleTo(ctx context.Context, seedName string) error {
	g.runStandIns(func(ctx context.Context) error { return g.schedule(ctx, seedName) }, g.protectWhatShootsUse)
	return g.startBastionController(ctx)
}

// schedule stands in for gardener-scheduler.
func (g *Garden) schedule(ctx context.Context, seedName string) error {
	shoots := &gardencorev1beta1.ShootList{}
	errs := []error{g.Cache.List(ctx, shoots)}
	for _, shoot := range shoots.Items {
		last := shoot.Status.LastOperation
		if shoot.Spec.SeedName == nil && shoot.DeletionTimestamp == nil && (last == nil || time.Since(last.LastUpdateTime.Time) > rescheduleDelay) {
			errs = append(errs, g.bind(ctx, &shoot, seedName))
		}
	}
	return errors.Join(errs...)
}

// bind writes the reason for a refusal into the Shoot's status.
func (g *Garden) bind(ctx context.Context, shoot *gardencorev1beta1.Shoot, seedName string) error {
	bound := shoot.DeepCopy()
	bound.Spec.SeedName = &seedName
	err := g.Client.SubResource("binding").Update(ctx, bound)
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil // The cache was behind, if anything.
	}
	shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{
		Type:           gardencorev1beta1.LastOperationTypeCreate,
		State:          gardencorev1beta1.LastOperationStatePending,
		Description:    "The Shoot cannot be bound to the seed: " + err.Error(),
		LastUpdateTime: metav1.Now(),
	}
	return client.IgnoreNotFound(g.Client.Status().Update(ctx, shoot))
}
