package healthcheck

import (
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
)

// judgeSeedAccess adds to a verdict the firewalls whose access to the seed is out of date. Only a roll renews it.
func judgeSeedAccess(verdict *result, deployment *firewallv2.FirewallDeployment, firewalls []firewallv2.Firewall) (*result, error) {
	var (
		findings []string
		failed   = verdict.Status == gardencorev1beta1.ConditionFalse
	)
	for _, fw := range firewalls {
		switch loss := firewall.LostAccess(deployment, fw); {
		// The provider replaces a firewall that cannot start.
		case loss == "", fw.DeletionTimestamp != nil, firewall.CannotStart(deployment, fw):
		case loss == firewall.AddressChanged && isReady(fw):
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
