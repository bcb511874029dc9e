package bastion

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"go4.org/netipx"
	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/jumphost"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
)

const (
	maxRanges  = 256
	namePrefix = "bastion-"
	// maxNameLength is how much of a Bastion's name is kept, so that the suffixes still fit into a DNS label.
	maxNameLength = 30
)

// keyInScript finds the key that gardenlet's script writes. The key's comment may hold quotes and end in a line break.
var keyInScript = regexp.MustCompile(`(?s)echo "(.*)" *>+ *\S*authorized_keys`)

// Name returns the name of a Bastion's objects, and the first label of its DNS name. The UID is part of it, because
// the objects of an earlier Bastion of that name may still be in a hibernated shoot.
func Name(bastion *extensionsv1alpha1.Bastion) string {
	name := strings.ReplaceAll(bastion.Name, ".", "-")
	hash := sha256.Sum256([]byte(bastion.UID))
	return fmt.Sprintf("%s%s-%x", namePrefix, name[:min(len(name), maxNameLength)], hash[:4])
}

var namePattern = regexp.MustCompile(`^` + namePrefix + `[a-z0-9-]+-[0-9a-f]{8}$`)

// IsName reports whether a name has the form that Name gives it.
func IsName(name string) bool { return namePattern.MatchString(name) }

// AuthorizedKey takes the user's key out of the script in spec.userData.
func AuthorizedKey(bastion *extensionsv1alpha1.Bastion) (ssh.PublicKey, error) {
	match := keyInScript.FindSubmatch(bastion.Spec.UserData)
	if match == nil {
		return nil, errorcode.Configurationf("spec.userData: writes no key to authorized_keys")
	}
	key, err := jumphost.ParseAuthorizedKey(match[1])
	if err != nil {
		return nil, errorcode.Configurationf("spec.userData: %w", err)
	}
	return key, nil
}

// SourceRanges returns the IPv4 ranges that may connect. It never returns none, which would open the Service to all.
func SourceRanges(bastion *extensionsv1alpha1.Bastion) ([]netip.Prefix, error) {
	var all netipx.IPSetBuilder
	path, count := field.NewPath("spec", "ingress"), 0
	for i, ingress := range bastion.Spec.Ingress {
		if count += 1 + len(ingress.IPBlock.Except); count > maxRanges {
			return nil, errorcode.Configurationf("%w", field.TooMany(path, -1, maxRanges))
		}
		block, err := addressesOf(ingress, path.Index(i).Child("ipBlock"))
		if err != nil {
			return nil, errorcode.Configurationf("%w", err)
		}
		all.AddSet(block)
	}
	// gardenctl adds the user's IPv6 address by itself, and the firewall filters only IPv4.
	all.RemovePrefix(netip.PrefixFrom(netip.IPv6Unspecified(), 0))
	set, err := all.IPSet()
	if err != nil {
		return nil, err
	}
	if len(set.Ranges()) == 0 {
		return nil, errorcode.Configurationf("%w", field.Required(path, "needs an IPv4 range"))
	}
	return set.Prefixes(), nil
}

func addressesOf(ingress extensionsv1alpha1.BastionIngressPolicy, path *field.Path) (*netipx.IPSet, error) {
	var block netipx.IPSetBuilder
	cidr, err := netip.ParsePrefix(ingress.IPBlock.CIDR)
	if err != nil {
		return nil, field.Invalid(path.Child("cidr"), ingress.IPBlock.CIDR, "must be a CIDR")
	}
	block.AddPrefix(cidr)
	for i, text := range ingress.IPBlock.Except {
		exception, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, field.Invalid(path.Child("except").Index(i), text, "must be a CIDR")
		}
		block.RemovePrefix(exception)
	}
	return block.IPSet()
}

// CheckAllowed fails if a range is outside the networks from which a forbidden shoot may be reached.
func CheckAllowed(ranges []netip.Prefix, allowedNetworks []string) error {
	allowed := shoot.IPSetOf(allowedNetworks)
	for _, source := range ranges {
		if !allowed.ContainsPrefix(source) {
			return errorcode.Configurationf("spec.ingress: %s is outside %q, the networks from which this forbidden shoot may be reached", source, allowedNetworks)
		}
	}
	return nil
}
