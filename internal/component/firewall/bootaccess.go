package firewall

import (
	"encoding/json"
	"encoding/pem"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/utils"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// annotationRenewed marks a FirewallDeployment whose machines may have booted with other user data than it has now.
	annotationRenewed = metalv1alpha1.GroupName + "/seed-access-renewed"
	// annotationBootAccess on a Firewall holds a bootAccess. The spec is no record, because the set overwrites it.
	annotationBootAccess = metalv1alpha1.GroupName + "/boot-access"

	// clockSkew is how far metal-api's clock may lag behind the seed's.
	clockSkew = time.Minute
	// firstReportTime is how long after its boot a firewall is given to report.
	firstReportTime = 5 * time.Minute
)

// AccessLoss says why a firewall's access to the seed is out of date. It is empty for one that is not.
type AccessLoss string

// The reasons for an AccessLoss. A firewall with AddressChanged may still reach the seed, and the others cannot.
const (
	TokenEnded     AccessLoss = "the seed no longer accepts its token"
	CAChanged      AccessLoss = "it does not know the seed's new CA"
	AddressChanged AccessLoss = "it calls the seed at a former address"
)

// bootAccess identifies the SeedAccess with which a machine has booted, and holds no secret.
type bootAccess struct {
	// Allocated distinguishes the machine from a later one of the same Firewall.
	Allocated   int64    `json:"allocated"`
	Server      string   `json:"server,omitempty"`
	CADigests   []string `json:"caDigests,omitempty"`
	TokenDigest string   `json:"tokenDigest,omitempty"`
}

func digestOf(userData string) (digest bootAccess) {
	access, found := SeedAccessIn(userData)
	if !found {
		return digest
	}
	digest.Server, digest.TokenDigest = access.Server, utils.ComputeSHA256Hex([]byte(access.Token))
	for block, rest := pem.Decode([]byte(access.CA)); block != nil; block, rest = pem.Decode(rest) {
		digest.CADigests = append(digest.CADigests, utils.ComputeSHA256Hex(block.Bytes))
	}
	return digest
}

func bootAccessOf(fw firewallv2.Firewall) (boot bootAccess, recorded bool) {
	machine := fw.Status.MachineStatus
	recorded = machine != nil && json.Unmarshal([]byte(fw.Annotations[annotationBootAccess]), &boot) == nil && boot.Allocated == machine.AllocationTimestamp.Unix()
	return boot, recorded
}

// MarkRenewed notes that the deployment's user data has changed.
func MarkRenewed(deployment *firewallv2.FirewallDeployment) {
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, annotationRenewed, "true")
}

// NeedsBootRecord reports whether only metal-api knows with which access a Firewall's machine has booted.
func NeedsBootRecord(deployment *firewallv2.FirewallDeployment, fw firewallv2.Firewall) bool {
	_, recorded := bootAccessOf(fw)
	return !recorded && metav1.HasAnnotation(deployment.ObjectMeta, annotationRenewed) && fw.Status.MachineStatus != nil && fw.DeletionTimestamp == nil && !IsAdopted(fw)
}

// RecordBoot notes on a Firewall which access its machine was given.
func RecordBoot(fw *firewallv2.Firewall, allocated time.Time, userData string) error {
	boot := digestOf(userData)
	boot.Allocated = allocated.Unix()
	record, err := json.Marshal(boot)
	if err == nil {
		metav1.SetMetaDataAnnotation(&fw.ObjectMeta, annotationBootAccess, string(record))
	}
	return err
}

// LostAccess compares what a Firewall has booted with to what a new one would get. The Firewall's conditions are no
// help: firewall-controller goes on reporting from its cache while the seed refuses it.
func LostAccess(deployment *firewallv2.FirewallDeployment, fw firewallv2.Firewall) AccessLoss {
	boot, recorded := bootAccessOf(fw)
	if !recorded || boot.TokenDigest == "" {
		return ""
	}
	switch current := digestOf(deployment.Spec.Template.Spec.Userdata); {
	case current.TokenDigest == "":
		return ""
	// The seed accepts only the token that is in the Secret now.
	case boot.TokenDigest != current.TokenDigest:
		return TokenEnded
	// During a rotation the bundle holds both CAs, and the old one still signs the API server's certificate.
	case len(current.CADigests) > 0 && !slices.ContainsFunc(boot.CADigests, func(ca string) bool { return slices.Contains(current.CADigests, ca) }):
		return CAChanged
	case boot.Server != current.Server:
		return AddressChanged
	}
	return ""
}

// CannotStart holds for a Firewall that has never reported, and whose access is out of date. It forwards nothing,
// because a firewall drops all traffic until its controller has read the seed.
func CannotStart(deployment *firewallv2.FirewallDeployment, fw firewallv2.Firewall) bool {
	loss := LostAccess(deployment, fw)
	if loss == "" || fw.DeletionTimestamp != nil || fw.Status.ControllerStatus != nil || isConditionTrue(fw, firewallv2.FirewallProvisioned) {
		return false
	}
	// After a change of the address, the former one may still work. So the firewall is given time to report, counted
	// from when it is ready and its monitor, through which it reports, exists in the shoot.
	hasHeld := func(kind firewallv2.ConditionType) bool {
		return isConditionTrue(fw, kind) && time.Since(fw.Status.Conditions.Get(kind).LastTransitionTime.Time) > firstReportTime
	}
	if loss == AddressChanged && (!hasHeld(firewallv2.FirewallReady) || !hasHeld(firewallv2.FirewallMonitorDeployed)) {
		return false
	}
	// A machine that is older than its Firewall may have reported to an earlier Firewall, so a missing report proves nothing.
	return fw.Status.MachineStatus.AllocationTimestamp.Add(clockSkew).After(fw.CreationTimestamp.Time)
}

func isConditionTrue(fw firewallv2.Firewall, kind firewallv2.ConditionType) bool {
	condition := fw.Status.Conditions.Get(kind)
	return condition != nil && condition.Status == firewallv2.ConditionTrue
}
