package environments

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// maxMessageBytes lets the status of the longest list fit into etcd.
const maxMessageBytes = 512

// rememberPolicies returns the namespaces that are deleted with their environments. The record is in the seed and is written
// before anything can fail, so that a change to Retain counts even if the shoot is hibernated or down.
func (a *actuator) rememberPolicies(ctx context.Context, object *extensionsv1alpha1.Extension, config metalv1alpha1.EnvironmentsConfig) ([]string, error) {
	// The cache may not have the last reconcile's record yet.
	live, state := &extensionsv1alpha1.Extension{}, metalv1alpha1.EnvironmentsState{}
	if err := a.liveSeed.Get(ctx, client.ObjectKeyFromObject(object), live); err != nil {
		return nil, err
	}
	if err := shoot.DecodeStored(live.Status.State, &state); err != nil {
		return nil, fmt.Errorf("status.state: %w", err)
	}
	deleted, retained := sets.New(state.Deletable...), sets.New[string]()
	for _, environment := range config.Environments {
		if environment.DeletionPolicy == metalv1alpha1.DeletionPolicyDelete {
			deleted.Insert(environment.Namespace())
		} else {
			retained.Insert(environment.Namespace())
		}
	}
	deletable := sets.List(deleted.Difference(retained))
	if slices.Equal(deletable, state.Deletable) {
		return deletable, nil
	}
	return deletable, a.writeStatus(ctx, object, deletable, nil)
}

func (a *actuator) report(ctx context.Context, object *extensionsv1alpha1.Extension, desired desiredState, failures map[string][]error, deletable []string) error {
	var before metalv1alpha1.EnvironmentsStatus
	_ = shoot.DecodeStored(object.Status.ProviderStatus, &before) // At worst an event is repeated.

	namespaces := sets.KeySet(failures).Delete("")
	for _, environment := range desired.environments {
		namespaces.Insert(environment.Namespace())
	}
	status := &metalv1alpha1.EnvironmentsStatus{TypeMeta: metalv1alpha1.TypeMeta("EnvironmentsStatus")}
	for _, namespace := range sets.List(namespaces) {
		entry := metalv1alpha1.EnvironmentStatus{Namespace: namespace, Ready: true}
		if err := errors.Join(failures[namespace]...); err != nil {
			message := strings.ReplaceAll(err.Error(), "\n", "; ")
			entry.Ready, entry.Message = false, excerpt.Of(message, maxMessageBytes)
			if !slices.Contains(before.Environments, entry) {
				events.For(a.recorder, object).Warn(events.EnvironmentFailed, namespace, "%s: %s", namespace, entry.Message)
			}
		}
		status.Environments = append(status.Environments, entry)
	}
	return a.writeStatus(ctx, object, slices.DeleteFunc(deletable, func(namespace string) bool { return !namespaces.Has(namespace) }), status)
}

// writeStatus replaces the state, and the provider status if there is one. A merge patch would depend on the cache.
func (a *actuator) writeStatus(ctx context.Context, object *extensionsv1alpha1.Extension, deletable []string, status *metalv1alpha1.EnvironmentsStatus) error {
	type operation struct {
		Op    string         `json:"op"`
		Path  string         `json:"path"`
		Value runtime.Object `json:"value"`
	}
	operations := []operation{{"add", "/status/state", &metalv1alpha1.EnvironmentsState{TypeMeta: metalv1alpha1.TypeMeta("EnvironmentsState"), Deletable: deletable}}}
	if status != nil {
		operations = append(operations, operation{"add", "/status/providerStatus", status})
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	return a.seed.Status().Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch))
}
