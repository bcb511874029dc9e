package healthcheck

import (
	"context"
	"fmt"
	"time"

	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	"github.com/gardener/gardener/extensions/pkg/controller/healthcheck"
	"github.com/gardener/gardener/extensions/pkg/controller/healthcheck/general"
	"github.com/gardener/gardener/extensions/pkg/util"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/diagnosis"
)

// result is a verdict. A check returns an error only if it could not read what it judges.
type result = healthcheck.SingleCheckResult

func healthy() (*result, error) {
	return &result{Status: gardencorev1beta1.ConditionTrue}, nil
}

func unhealthy(format string, args ...any) (*result, error) {
	return &result{Status: gardencorev1beta1.ConditionFalse, Detail: fmt.Sprintf(format, args...)}, nil
}

// missing is the verdict on an object that could not be read.
func missing(what string, err error) (*result, error) {
	if apierrors.IsNotFound(err) {
		return unhealthy("%s does not exist", what)
	}
	return nil, fmt.Errorf("reading %s: %w", what, err)
}

// seedCheck looks at a shoot's namespace in the seed.
type seedCheck func(ctx context.Context, namespace string) (*result, error)

func (c seedCheck) Check(ctx context.Context, request types.NamespacedName) (*result, error) {
	return c(ctx, request.Namespace)
}

// SetLoggerSuffix has nothing to do: the verdict goes into the condition.
func (seedCheck) SetLoggerSuffix(_, _ string) {}

// shootCheck also reads from the shoot's API server.
type shootCheck func(ctx context.Context, namespace string, shoot client.Client) (*result, error)

// checker holds what the checks need.
type checker struct {
	seed           client.Client
	recorder       events.EventRecorder
	shootOptions   extensionsconfigv1alpha1.RESTOptions
	wipeProtection configv1alpha1.WipeProtection
	metal          *metal.Connector
}

// quietJoinTime is how long a new server is left to its installation before metal-api is asked about it.
const quietJoinTime = 2 * time.Minute

// diagnose does not call metal-api if there are no findings.
func (c checker) diagnose(ctx context.Context, namespace string, findings diagnosis.Findings) diagnosis.Report {
	return findings.WithoutNewerThan(quietJoinTime).Diagnose(ctx, c.seed, c.metal, namespace)
}

// inShoot gives a shootCheck its client, which uses the seed's REST mapper. The client that Gardener's library would inject
// runs a discovery against the shoot every time, which costs more than all checks together.
func (c checker) inShoot(check shootCheck) seedCheck {
	mapper := meta.FirstHitRESTMapper{MultiRESTMapper: meta.MultiRESTMapper{ciliumMapper(), c.seed.RESTMapper()}}
	return func(ctx context.Context, namespace string) (*result, error) {
		_, shoot, err := util.NewClientForShoot(ctx, c.seed, namespace, client.Options{Scheme: c.seed.Scheme(), Mapper: mapper}, c.shootOptions)
		if err != nil {
			return nil, fmt.Errorf("connecting to the shoot: %w", err)
		}
		return check(ctx, namespace, shoot)
	}
}

func (c checker) managedResource(name string) seedCheck {
	return func(ctx context.Context, namespace string) (*result, error) {
		check := general.CheckManagedResource(name)
		healthcheck.SourceClientInfo(c.seed, check)
		check.SetLoggerSuffix(metalv1alpha1.ProviderType, extensionsv1alpha1.ControlPlaneResource)
		return check.Check(ctx, types.NamespacedName{Namespace: namespace})
	}
}

func (c checker) seedDeployment(name string) seedCheck {
	return func(ctx context.Context, namespace string) (*result, error) {
		return checkDeployment(ctx, c.seed, client.ObjectKey{Namespace: namespace, Name: name})
	}
}

// checkDeployment goes beyond Gardener's check, which passes a Deployment that is scaled to zero.
func checkDeployment(ctx context.Context, reader client.Reader, key client.ObjectKey) (*result, error) {
	deployment := &appsv1.Deployment{}
	if err := reader.Get(ctx, key, deployment); err != nil {
		return missing("Deployment "+key.String(), err)
	}
	if err := health.CheckDeployment(deployment); err != nil {
		return unhealthy("Deployment %s is unhealthy: %v", key, err)
	}
	if deployment.Status.ReadyReplicas == 0 {
		return unhealthy("Deployment %s has 0 of %d replicas ready", key, ptr.Deref(deployment.Spec.Replicas, 1))
	}
	return healthy()
}
