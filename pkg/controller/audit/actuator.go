package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	extensionssecretsmanager "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	reconcilerutils "github.com/gardener/gardener/pkg/controllerutils/reconciler"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	"github.com/gardener/gardener/pkg/utils/retry"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientevents "k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// rolloutTimeout is how long a reconcile blocks. A requeue would report an error, on which gardenlet gives up after 30 seconds.
const rolloutTimeout = 2 * time.Minute

type actuator struct {
	Options

	seed     client.Client
	recorder clientevents.EventRecorder
}

// Reconcile waits until the forwarder is ready, as gardenlet starts the API server next. In the mode batch the API server
// works without it, so a broken output or forwarder is left to the health check.
func (a *actuator) Reconcile(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Extension) error {
	cluster, err := shoot.ReadCluster(ctx, a.seed, object.Namespace)
	if err != nil {
		return err
	}
	var broken []metalv1alpha1.BrokenAuditOutput
	values, err := a.values(ctx, object, cluster)
	if err == nil {
		values.Credentials, broken, err = a.allCredentials(ctx, cluster, values.Config)
	}
	if errorcode.IsConfiguration(err) {
		events.For(a.recorder, object).Warn(events.AuditRefused, audit.Name, "%v", err)
	}
	if err != nil {
		return err
	}

	configs := audit.SecretConfigs(object.Namespace)
	secrets, err := extensionssecretsmanager.SecretsManagerForCluster(ctx, log, clock.RealClock{}, a.seed, cluster, audit.SecretsIdentity, configs)
	if err != nil {
		return err
	}
	if _, err := extensionssecretsmanager.GenerateAllSecrets(ctx, secrets, configs); err != nil {
		return fmt.Errorf("generating the certificates: %w", err)
	}
	if values.Certificates, err = workload.ReadSecrets(secrets, configs); err != nil {
		return err
	}
	if err := a.deploy(ctx, object, values); err != nil {
		return fmt.Errorf("deploying the forwarder: %w", err)
	}
	if err := secrets.Cleanup(ctx); err != nil {
		return err
	}
	return a.report(ctx, object, broken)
}

func (a *actuator) deploy(ctx context.Context, object *extensionsv1alpha1.Extension, values audit.Values) error {
	objects, err := audit.Objects(values)
	if err != nil {
		return err
	}
	data, err := managed.Data(a.seed.Scheme(), a.Pull.For(audit.Name).ApplyTo(objects))
	if err != nil {
		return err
	}
	content, err := managed.Replace(ctx, a.seed, keyIn(object), func() error {
		return managedresources.CreateForSeed(ctx, a.seed, object.Namespace, audit.Name, false, data)
	})
	switch recorder := events.For(a.recorder, object); {
	case err != nil:
		return err
	case content != "" && values.Hibernated:
		recorder.Record(events.AuditForwarderStopped, content, "Scaled the audit forwarder to zero, as the shoot hibernates")
	case content != "":
		recorder.Record(events.AuditForwarderDeployed, content, "Deployed the audit forwarder with the outputs %q", outputNames(values.Config))
	}

	notReady := a.waitForRollout(ctx, object)
	if notReady == nil || !isBatch(values.Config) {
		return notReady
	}
	// The API server gets its mode and its kubeconfig from the applied objects.
	resource := &resourcesv1alpha1.ManagedResource{}
	if err := a.seed.Get(ctx, keyIn(object), resource); err != nil {
		return errors.Join(notReady, err)
	}
	if err := health.CheckManagedResourceApplied(resource); err != nil {
		return err
	}
	events.For(a.recorder, object).Warn(events.AuditDegraded, audit.Name, "Going on although the audit forwarder is not ready: %v", notReady)
	return nil
}

func (a *actuator) waitForRollout(ctx context.Context, object *extensionsv1alpha1.Extension) error {
	ctx, cancel := context.WithTimeout(ctx, rolloutTimeout)
	defer cancel()
	if err := managedresources.WaitUntilHealthy(ctx, a.seed, object.Namespace, audit.Name); err != nil {
		return err
	}
	// The condition ResourcesProgressing can be a minute late, as it counts pods in a cache that lags behind their events.
	return retry.Until(ctx, managedresources.IntervalWait, func(ctx context.Context) (bool, error) {
		forwarder := &appsv1.Deployment{}
		err := errors.Join(a.seed.Get(ctx, keyIn(object), forwarder), health.CheckDeployment(forwarder))
		if forwarder.Status.UpdatedReplicas < forwarder.Status.Replicas {
			return retry.MinorError(errors.New("it still has old pods"))
		}
		return err == nil, err
	})
}

func (a *actuator) report(ctx context.Context, object *extensionsv1alpha1.Extension, broken []metalv1alpha1.BrokenAuditOutput) error {
	for _, output := range broken {
		events.For(a.recorder, object).Warn(events.AuditDegraded, output.Name, "Output %s %s", output.Name, output.Message)
	}
	forwarder := &appsv1.Deployment{}
	if err := a.seed.Get(ctx, keyIn(object), forwarder); err != nil {
		return err
	}
	before := object.DeepCopy()
	object.Status.ProviderStatus = &runtime.RawExtension{Object: &metalv1alpha1.AuditStatus{
		TypeMeta: metalv1alpha1.TypeMeta("AuditStatus"), ReadyReplicas: forwarder.Status.ReadyReplicas, Version: version.Get(), BrokenOutputs: broken,
	}}
	return a.seed.Status().Patch(ctx, object, client.MergeFrom(before))
}

// Restore has nothing to take over: the new seed gets new certificates.
func (a *actuator) Restore(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Extension) error {
	return a.Reconcile(ctx, log, object)
}

// Migrate leaves nothing in the old seed.
func (a *actuator) Migrate(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Extension) error {
	return a.Delete(ctx, log, object)
}

// Delete keeps the forwarder for as long as an API server may send to it.
func (a *actuator) Delete(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Extension) error {
	apiServer, err := audit.ReadAPIServer(ctx, a.seed, object.Namespace)
	if err != nil {
		return err
	}
	if apiServer.NeedsForwarder() {
		cluster, err := shoot.ReadCluster(ctx, a.seed, object.Namespace)
		if err != nil {
			return err
		}
		// A migration deletes a stale Extension first, and does not deploy the API server anew. The forwarder goes with the namespace.
		if shoot.PhaseOf(cluster.Shoot).IsDeletingOrMigrating() && !shoot.HasExtension(cluster.Shoot, metalv1alpha1.AuditExtensionType) {
			return nil
		}
		return &reconcilerutils.RequeueAfterError{Cause: errors.New("waiting for the API server to stop sending to the audit forwarder"), RequeueAfter: 5 * time.Second}
	}
	if err := a.ForceDelete(ctx, log, object); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, rolloutTimeout)
	defer cancel()
	return managedresources.WaitUntilDeleted(ctx, a.seed, object.Namespace, audit.Name)
}

// ForceDelete asks for the removal, and waits for nothing.
func (a *actuator) ForceDelete(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Extension) error {
	resource := &resourcesv1alpha1.ManagedResource{}
	if err := a.seed.Get(ctx, keyIn(object), resource); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := managedresources.DeleteForSeed(ctx, a.seed, object.Namespace, audit.Name); err != nil {
		return err
	}
	if resource.Name != "" && resource.DeletionTimestamp == nil {
		events.For(a.recorder, object).Record(events.AuditForwarderRemoved, audit.Name, "Removed the audit forwarder")
	}
	// A secrets manager that has generated nothing deletes all secrets of its identity.
	secrets, err := secretsmanager.New(ctx, log, clock.RealClock{}, a.seed, audit.SecretsIdentity, secretsmanager.WithNamespaces(object.Namespace))
	if err != nil {
		return err
	}
	return secrets.Cleanup(ctx)
}

func keyIn(object *extensionsv1alpha1.Extension) client.ObjectKey {
	return client.ObjectKey{Namespace: object.Namespace, Name: audit.Name}
}

func outputNames(config metalv1alpha1.AuditConfig) (names []string) {
	for _, output := range config.Outputs {
		names = append(names, output.Name)
	}
	return names
}
