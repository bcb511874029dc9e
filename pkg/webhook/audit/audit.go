// Package audit points a shoot's API server at its audit forwarder, as long as there is one to answer.
package audit

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// WebhookName is the name by which operators disable the webhook.
const WebhookName = "audit"

// New returns the webhook. It selects by the namespace's label, which gardenlet drops before it deploys the API server of a
// shoot that has lost the extension. The Extension is deleted only after that.
func New(mgr manager.Manager) (*extensionswebhook.Webhook, error) {
	return extensionswebhook.New(mgr, extensionswebhook.Args{
		Name:              WebhookName,
		Path:              WebhookName,
		Target:            extensionswebhook.TargetSeed,
		NamespaceSelector: extensionswebhook.BuildExtensionTypeNamespaceSelector(metalv1alpha1.AuditExtensionType, nil),
		ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{
			v1beta1constants.LabelApp: v1beta1constants.LabelKubernetes, v1beta1constants.LabelRole: v1beta1constants.LabelAPIServer,
		}},
		Mutators: map[extensionswebhook.Mutator][]extensionswebhook.Type{&mutator{seed: mgr.GetClient()}: {{Obj: &appsv1.Deployment{}}}},
	})
}

type mutator struct {
	seed client.Client
}

// Mutate leaves an API server with another audit webhook as it is. The audit controller reports the conflict.
func (m *mutator) Mutate(ctx context.Context, object, _ client.Object) error {
	deployment, ok := object.(*appsv1.Deployment)
	apiServer := audit.APIServer{Deployment: deployment}
	if !ok || deployment.Name != v1beta1constants.DeploymentNameKubeAPIServer || deployment.DeletionTimestamp != nil || apiServer.HasOtherWebhook() {
		return nil
	}
	cluster, err := extensionscontroller.GetCluster(ctx, m.seed, deployment.Namespace)
	if err != nil {
		return fmt.Errorf("reading the Cluster: %w", err)
	}
	forwarder := &appsv1.Deployment{}
	if err := m.seed.Get(ctx, client.ObjectKey{Namespace: deployment.Namespace, Name: audit.Name}, forwarder); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the audit forwarder's Deployment: %w", err)
	}
	// To delete or migrate a hibernated shoot, gardenlet wakes up the API server but not the forwarder.
	phase := shoot.PhaseOf(cluster.Shoot)
	if (phase.IsDeletingOrMigrating() && phase.WasHibernated()) || forwarder.DeletionTimestamp != nil || ptr.Deref(forwarder.Spec.Replicas, 0) == 0 {
		apiServer.Disconnect()
	} else {
		// A Shoot in deletion cannot be edited, so a receiver that is gone must not block it.
		apiServer.Connect(forwarder, cluster.Shoot != nil && cluster.Shoot.DeletionTimestamp != nil)
	}
	return nil
}
