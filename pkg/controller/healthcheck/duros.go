package healthcheck

import (
	"context"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
)

const durosReportMaxAge = 30 * time.Minute

// checkDuros passes a shoot without Duros.
func (c checker) checkDuros(ctx context.Context, namespace string) (*result, error) {
	resource, err := duros.Get(ctx, c.seed, namespace)
	if err != nil {
		return nil, err
	}
	if resource == nil {
		return healthy()
	}
	if problems := durosProblems(resource.Status); len(problems) > 0 {
		return unhealthy("Duros %s: %s", resource.Name, strings.Join(problems, "; "))
	}
	return checkDeployment(ctx, c.seed, client.ObjectKey{Namespace: namespace, Name: duros.Name})
}

func durosProblems(status *durosv1.Status) (problems []string) {
	if status == nil || status.ReconcileStatus.LastReconcile == nil {
		return []string{duros.Name + " has not reconciled it yet"}
	}
	if last := status.ReconcileStatus.LastReconcile.Time; time.Since(last) > durosReportMaxAge {
		problems = append(problems, fmt.Sprintf("%s has not reconciled it since %s", duros.Name, last.UTC().Format(time.RFC3339)))
	}
	if failure := status.ReconcileStatus.Error; failure != nil {
		problems = append(problems, "the last reconcile failed: "+*failure)
	}
	if len(status.ManagedResourceStatuses) == 0 {
		problems = append(problems, "no part of the CSI driver is reported")
	}
	for _, object := range status.ManagedResourceStatuses {
		if object.State != durosv1.StateRunning {
			problems = append(problems, fmt.Sprintf("%s is in state %s (%s)", object.Name, object.State, object.Description))
		}
	}
	return problems
}
