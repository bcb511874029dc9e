package healthcheck

import (
	"context"
	"slices"

	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	"github.com/gardener/gardener/extensions/pkg/controller/healthcheck"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

func AuditCheck(seed client.Client) func(context.Context, string) (*result, error) {
	return checker{seed: seed}.checkAudit
}

func EnvironmentsCheck(seed client.Client) func(context.Context, string) (*result, error) {
	return checker{seed: seed}.checkEnvironments
}

func NewGauges(seed client.Reader, now clock.PassiveClock) prometheus.Collector {
	return newGauges(seed, configv1alpha1.WipeProtection{}, now, logr.Discard())
}

// RunChecks runs the checks of one condition of the ControlPlane or the Worker, through Gardener's actuator.
func RunChecks(ctx context.Context, mgr manager.Manager, namespace, condition string) (*[]healthcheck.Result, error) {
	c := checker{seed: mgr.GetClient(), metal: metal.NewConnector(metalTimeout)}
	checks := slices.DeleteFunc(slices.Concat(c.controlPlaneChecks(), c.workerChecks()),
		func(check healthcheck.ConditionTypeToHealthCheck) bool { return check.ConditionType != condition })
	return healthcheck.NewActuator(mgr, "", "", nil, checks, extensionsconfigv1alpha1.RESTOptions{}, nil).
		ExecuteHealthCheckFunctions(ctx, mgr.GetLogger(), types.NamespacedName{Namespace: namespace})
}
