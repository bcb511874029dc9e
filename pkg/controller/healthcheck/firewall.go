package healthcheck

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/diagnosis"
)

const (
	takeOverTime = 10 * time.Minute
	// standbyTime is how long a standby may be missing, as while it is being installed.
	standbyTime = 20 * time.Minute
	// noThreshold keeps a Progressing condition from ever turning into a failure.
	noThreshold = time.Duration(math.MaxInt64)
)

// checkFirewallAndServers adds to a bad verdict what metal-api says of the firewalls that are not ready.
func (c checker) checkFirewallAndServers(ctx context.Context, namespace string) (*result, error) {
	verdict, err := c.checkFirewall(ctx, namespace)
	if err != nil || verdict.Status == gardencorev1beta1.ConditionTrue {
		return verdict, err
	}
	firewalls, err := firewall.List(ctx, c.seed, namespace)
	verdict.Detail = diagnosis.Join(verdict.Detail, c.diagnose(ctx, namespace, diagnosis.OfFirewalls(firewalls)).String())
	return verdict, err
}

func (c checker) checkFirewall(ctx context.Context, namespace string) (*result, error) {
	deployment := &firewallv2.FirewallDeployment{}
	if err := c.seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: firewall.DeploymentName}, deployment); err != nil {
		return missing("FirewallDeployment "+firewall.DeploymentName, err)
	}
	firewalls, err := firewall.List(ctx, c.seed, namespace)
	if err != nil {
		return nil, err
	}
	return judgeFirewalls(deployment, firewalls)
}

// judgeFirewalls reads nothing, since the gauges run it at every scrape.
func judgeFirewalls(deployment *firewallv2.FirewallDeployment, firewalls []firewallv2.Firewall) (*result, error) {
	// The cache lists in any order, which would change the message.
	slices.SortFunc(firewalls, func(a, b firewallv2.Firewall) int { return strings.Compare(a.Name, b.Name) })
	verdict, err := evaluateFirewalls(deployment, firewalls)
	if err != nil {
		return nil, err
	}
	return evaluateSeedAccess(verdict, deployment, firewalls)
}

// evaluateFirewalls counts the Firewalls themselves. The deployment counts only its latest set, which during a roll is not
// the one that serves.
func evaluateFirewalls(deployment *firewallv2.FirewallDeployment, firewalls []firewallv2.Firewall) (*result, error) {
	var (
		serving, takingOver int
		problems            []string
	)
	for _, fw := range firewalls {
		switch {
		case fw.DeletionTimestamp != nil:
		case firewall.IsReady(fw):
			serving++
		default:
			kind, explanation := firewall.FailingCondition(fw.Status.Conditions)
			problems = append(problems, "; Firewall "+fw.Name+": "+explanation)
			// At the end of a roll the new firewall forwards already, while it shortens its route.
			if kind == firewallv2.FirewallDistanceConfigured {
				takingOver++
			}
		}
	}

	// A converged deployment gets its strategy with the next reconcile of the Worker.
	deferred := firewall.DeferredStrategy(deployment) != "" && !firewall.HasConverged(deployment)
	if deferred {
		problems = append(problems, "; "+firewall.DeferredStrategy(deployment))
	}
	target, details := deployment.Status.TargetReplicas, strings.Join(problems, "")
	summary := fmt.Sprintf("FirewallDeployment %s has %d of %d firewalls ready%s", deployment.Name, serving, target, details)
	switch forwarding := serving + takingOver; {
	case target > 0 && forwarding == 0 && firewall.Recreates(deployment):
		return unhealthy("%s; with the strategy Recreate, the shoot is offline during each roll", summary)
	case target == 0 || forwarding == 0:
		return unhealthy("%s", summary)
	case isStuck(deployment) && serving > deployment.Status.ReadyReplicas:
		return progressing(noThreshold, fmt.Sprintf("The roll of FirewallDeployment %s is stuck while the old firewall serves%s", deployment.Name, details))
	case forwarding < target:
		return progressing(standbyTime, summary)
	case serving < target:
		return progressing(takeOverTime, summary)
	case deferred:
		return progressing(noThreshold, summary)
	}
	return healthy()
}

func isStuck(deployment *firewallv2.FirewallDeployment) bool {
	progress := deployment.Status.Conditions.Get(firewallv2.FirewallDeploymentProgressing)
	return progress != nil && progress.Status == firewallv2.ConditionFalse && !firewall.HasConverged(deployment)
}

func progressing(threshold time.Duration, detail string) (*result, error) {
	return &result{Status: gardencorev1beta1.ConditionProgressing, Detail: detail, ProgressingThreshold: &threshold}, nil
}

// evaluateSeedAccess adds to a verdict the firewalls whose access to the seed is out of date. Only a roll renews it.
func evaluateSeedAccess(verdict *result, deployment *firewallv2.FirewallDeployment, firewalls []firewallv2.Firewall) (*result, error) {
	var (
		findings []string
		failed   = verdict.Status == gardencorev1beta1.ConditionFalse
	)
	for _, fw := range firewalls {
		switch loss, isDead := accessOf(deployment, fw); {
		case loss == "":
		case !isDead:
			findings = append(findings, fmt.Sprintf("Firewall %s still reports, but %s", fw.Name, loss))
		default:
			findings, failed = append(findings, fmt.Sprintf("Firewall %s has lost its access to the seed: %s", fw.Name, loss)), true
		}
	}
	if len(findings) == 0 {
		return verdict, nil
	}

	findings = append(findings, "a new firewall gets the present access; unless a roll is under way, start one in the seed with: "+firewall.RollCommand(deployment.Namespace))
	if verdict.Detail != "" {
		findings = append([]string{verdict.Detail}, findings...)
	}
	if failed {
		return unhealthy("%s", strings.Join(findings, "; "))
	}
	return progressing(noThreshold, strings.Join(findings, "; "))
}

// accessOf says why a firewall must be rolled for its access to the seed, and whether that access has stopped working.
func accessOf(deployment *firewallv2.FirewallDeployment, fw firewallv2.Firewall) (loss firewall.AccessLoss, isDead bool) {
	loss = firewall.LostAccess(deployment, fw)
	// The provider replaces a firewall that cannot start.
	if loss == "" || fw.DeletionTimestamp != nil || firewall.CannotStart(deployment, fw) {
		return "", false
	}
	return loss, loss != firewall.AddressChanged || !firewall.IsReady(fw)
}
