package healthcheck

import (
	"context"
	"slices"

	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	"github.com/gardener/gardener/extensions/pkg/controller/healthcheck"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

var AuditCheck, EnvironmentsCheck = auditCheck, environmentsCheck

func NewGauges(mgr manager.Manager) prometheus.Collector {
	return newGauges(mgr, heldNodes{seed: mgr.GetClient()})
}

// RunChecks runs the checks of one condition of the ControlPlane or the Worker, through Gardener's actuator.
func RunChecks(ctx context.Context, mgr manager.Manager, namespace, condition string) (*[]healthcheck.Result, error) {
	shoots := shootAccess{seed: mgr.GetClient()}
	checks := slices.DeleteFunc(slices.Concat(controlPlaneChecks(shoots.seed, shoots), workerChecks(shoots, heldNodes{seed: shoots.seed})),
		func(check healthcheck.ConditionTypeToHealthCheck) bool { return check.ConditionType != condition })
	return healthcheck.NewActuator(mgr, "", "", nil, checks, extensionsconfigv1alpha1.RESTOptions{}, nil).
		ExecuteHealthCheckFunctions(ctx, mgr.GetLogger(), types.NamespacedName{Namespace: namespace})
}
