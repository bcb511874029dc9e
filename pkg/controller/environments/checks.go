package environments

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// The checks in this file find the objects that a guard would refuse to a team. Such an object is older than the guard, or
// an admin of the cluster has made it. Nothing tells which, so it is reported and left alone.

func checkBindings(ctx context.Context, shoot client.Reader, environment metalv1alpha1.Environment) error {
	bindings := &rbacv1.RoleBindingList{}
	if err := shoot.List(ctx, bindings, client.InNamespace(environment.Namespace())); err != nil {
		return fmt.Errorf("listing the RoleBindings in %s: %w", environment.Namespace(), err)
	}
	var errs []error
	for _, binding := range bindings.Items {
		if !isOwnBinding(&binding) && environments.BindsOutsiders(&binding) && !slices.Contains(environment.AllowedRoleBindings, binding.Name) {
			errs = append(errs, errorcode.Configurationf("RoleBinding %s/%s grants access that the Shoot does not list", binding.Namespace, binding.Name))
		}
	}
	return errors.Join(errs...)
}

// isOwnBinding looks at the name too, because a team can write with our field manager.
func isOwnBinding(binding *rbacv1.RoleBinding) bool {
	return isOurs(binding) && slices.Contains(environments.BindingNames(), binding.Name)
}

// checkTokenSecrets finds the tokens without an expiry that a former admin could read.
func checkTokenSecrets(ctx context.Context, shoot client.Reader, namespace client.Object) error {
	text, ok := namespace.GetAnnotations()[annotationRevoked]
	if !ok {
		return nil
	}
	revoked, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return errorcode.Configurationf("the annotation %s of Namespace %s: %w", annotationRevoked, namespace.GetName(), err)
	}
	secrets := &metav1.PartialObjectMetadataList{}
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := shoot.List(ctx, secrets, client.InNamespace(namespace.GetName()), client.MatchingFields{"type": string(corev1.SecretTypeServiceAccountToken)}); err != nil {
		return fmt.Errorf("listing the token Secrets in %s: %w", namespace.GetName(), err)
	}
	var errs []error
	for _, secret := range secrets.Items {
		if !secret.CreationTimestamp.After(revoked) {
			errs = append(errs, errorcode.Configurationf("Secret %s/%s holds a token that a former admin may have", secret.Namespace, secret.Name))
		}
	}
	return errors.Join(errs...)
}

func checkNetworkPolicies(ctx context.Context, shoot client.Reader, namespace string) error {
	policies := &networkingv1.NetworkPolicyList{}
	if err := shoot.List(ctx, policies, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the NetworkPolicies in %s: %w", namespace, err)
	}
	for _, policy := range policies.Items {
		if policy.Name != environments.PolicyName && len(policy.Spec.Egress) > 0 && slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			return errorcode.Configurationf("NetworkPolicy %s/%s allows egress beyond the environment's rules", namespace, policy.Name)
		}
	}
	return nil
}

func checkServices(ctx context.Context, shoot client.Reader, environment metalv1alpha1.Environment) error {
	services := &corev1.ServiceList{}
	if err := shoot.List(ctx, services, client.InNamespace(environment.Namespace())); err != nil {
		return fmt.Errorf("listing the Services in %s: %w", environment.Namespace(), err)
	}
	var errs []error
	for _, service := range services.Items {
		for _, way := range environments.ForbiddenExposure(environment, &service) {
			errs = append(errs, errorcode.Configurationf("Service %s/%s is open to the outside, and allowedExposure lacks %s", service.Namespace, service.Name, way))
		}
	}
	return errors.Join(errs...)
}
