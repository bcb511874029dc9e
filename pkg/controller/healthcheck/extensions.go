package healthcheck

import (
	"context"
	"fmt"
	"strings"

	"github.com/gardener/gardener/extensions/pkg/controller/healthcheck"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// maxNamedEnvironments keeps a condition's message short.
const maxNamedEnvironments = 5

func extensionOfType(extensionType string, condition gardencorev1beta1.ConditionType, check seedCheck) checkedKind {
	return checkedKind{
		kind:          extensionsv1alpha1.ExtensionResource,
		extensionType: extensionType,
		newObject:     func() extensionsv1alpha1.Object { return &extensionsv1alpha1.Extension{} },
		newList:       func() client.ObjectList { return &extensionsv1alpha1.ExtensionList{} },
		newChecks: func() []healthcheck.ConditionTypeToHealthCheck {
			return []healthcheck.ConditionTypeToHealthCheck{{ConditionType: string(condition), HealthCheck: check}}
		},
	}
}

func auditCheck(seed client.Reader) seedCheck {
	return func(ctx context.Context, namespace string) (*result, error) {
		apiServer, err := audit.ReadAPIServer(ctx, seed, namespace)
		if err != nil {
			return nil, err
		}
		if !apiServer.IsConnected() {
			return unhealthy("the API server does not send its audit events to %s", audit.Name)
		}
		return checkDeployment(ctx, seed, client.ObjectKey{Namespace: namespace, Name: audit.Name})
	}
}

// environmentsCheck carries the provider status, which only operators see, to the Shoot's owner.
func environmentsCheck(seed client.Reader) seedCheck {
	return func(ctx context.Context, namespace string) (*result, error) {
		object, status := &extensionsv1alpha1.Extension{}, metalv1alpha1.EnvironmentsStatus{}
		if err := seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: metalv1alpha1.EnvironmentsExtensionType}, object); err != nil {
			return missing("the Extension", err)
		}
		if err := shoot.DecodeStored(object.Status.ProviderStatus, &status); err != nil {
			return nil, err
		}
		var problems []string
		for _, environment := range status.Environments {
			if !environment.Ready {
				problems = append(problems, fmt.Sprintf("environment %s: %s", environment.Namespace, environment.Message))
			}
		}
		if more := len(problems) - maxNamedEnvironments; more > 0 {
			problems = append(problems[:maxNamedEnvironments], fmt.Sprintf("and %d more", more))
		}
		// The periodic repair can fail as a whole between two reconciles of the shoot. Only this condition reports that.
		if failure := object.Status.LastError; failure != nil && len(problems) == 0 {
			return unhealthy("the environments are not reconciled: %s", failure.Description)
		}
		if len(problems) > 0 {
			return unhealthy("%s", strings.Join(problems, "; "))
		}
		return healthy()
	}
}
