package healthcheck

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// maxNamedEnvironments keeps a condition's message short.
	maxNamedEnvironments = 5

	// losesAuditEvents finds these words in the condition's message.
	auditOutput = "audit output"
	losesEvents = "loses events"
)

func (c checker) checkAudit(ctx context.Context, namespace string) (*result, error) {
	apiServer, err := audit.ReadAPIServer(ctx, c.seed, namespace)
	if err != nil {
		return nil, err
	}
	if !apiServer.IsConnected() {
		return unhealthy("the API server does not send its audit events to %s", audit.Name)
	}
	if verdict, err := checkDeployment(ctx, c.seed, client.ObjectKey{Namespace: namespace, Name: audit.Name}); err != nil || verdict.Status != gardencorev1beta1.ConditionTrue {
		return verdict, err
	}
	return c.checkAuditOutputs(ctx, namespace)
}

// checkAuditOutputs reports what the last reconcile has passed over, and what the forwarder cannot deliver.
func (c checker) checkAuditOutputs(ctx context.Context, namespace string) (*result, error) {
	object, status := &extensionsv1alpha1.Extension{}, metalv1alpha1.AuditStatus{}
	if err := c.seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: metalv1alpha1.AuditExtensionType}, object); err != nil {
		return missing("the Extension", err)
	}
	if err := shoot.DecodeStored(object.Status.ProviderStatus, &status); err != nil {
		return nil, err
	}
	failures, err := audit.ReadFailures(ctx, c.seed, namespace)
	if err != nil {
		return nil, err
	}
	var problems []string
	for _, output := range status.BrokenOutputs {
		problems = append(problems, fmt.Sprintf("%s %s %s", auditOutput, output.Name, output.Message))
	}
	for _, output := range slices.Sorted(maps.Keys(failures)) {
		problems = append(problems, fmt.Sprintf("%s %s %s: %s", auditOutput, output, losesEvents, failures[output]))
	}
	if len(problems) > 0 {
		return unhealthy("%s", strings.Join(problems, "; "))
	}
	return healthy()
}

// losesAuditEvents reads the last verdict of checkAudit. Each of its failures loses events, except for an output that goes on
// with its former token.
func losesAuditEvents(object *extensionsv1alpha1.Extension) bool {
	condition := v1beta1helper.GetCondition(object.Status.Conditions, gardencorev1beta1.ShootControlPlaneHealthy)
	if condition == nil || condition.Status != gardencorev1beta1.ConditionFalse {
		return false
	}
	says := func(words string) bool { return strings.Contains(condition.Message, words) }
	return !says(auditOutput) || says(losesEvents) || says(audit.OutputIsOff)
}

// checkEnvironments shows the Shoot's owner the problems in the provider status, which only operators can read.
func (c checker) checkEnvironments(ctx context.Context, namespace string) (*result, error) {
	object, status := &extensionsv1alpha1.Extension{}, metalv1alpha1.EnvironmentsStatus{}
	if err := c.seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: metalv1alpha1.EnvironmentsExtensionType}, object); err != nil {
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
