package cloudprofile

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/spf13/pflag"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// Options hold the values that metal-api does not know, and select among its partitions, sizes and images.
type Options struct {
	Endpoint, Name, Region string
	// KubernetesVersions and ControllerVersions have the form VERSION[=CLASSIFICATION].
	KubernetesVersions, ControllerVersions []string
	ControllerURL                          string

	// Partitions, MachineImages and FirewallTypes are empty for all.
	Partitions, MachineImages, FirewallTypes []string
	// ARM64 holds patterns for the IDs of sizes and images.
	ARM64                               []string
	IgnoreExpiry, PreviewFirewallImages bool
	InPlaceUpdates                      bool
	Timeout                             time.Duration
}

// AddFlags adds the flags that set the options.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Endpoint, "endpoint", "", "The `URL` of metal-api with its base path, as the seeds reach it too. Required.")
	flags.StringSliceVar(&o.KubernetesVersions, "kubernetes-version", nil, "A Kubernetes `VERSION` to offer, optionally followed by =preview, =supported or =deprecated. Required.")
	flags.StringSliceVar(&o.ControllerVersions, "firewall-controller-version", nil, "A `VERSION` of firewall-controller to offer, in the same form. Required.")
	flags.StringVar(&o.ControllerURL, "firewall-controller-url", defaultControllerURL, "The `URL` from which firewalls download it, with "+versionPlaceholder+" for the version.")
	flags.StringVar(&o.Name, "name", "metal", "The profile's `NAME`.")
	flags.StringVar(&o.Region, "region", "default", "The `NAME` of the region whose zones the partitions are.")
	flags.StringSliceVar(&o.Partitions, "partition", nil, "The `ID` of a partition to offer, instead of all that have machines.")
	flags.StringSliceVar(&o.MachineImages, "machine-image", nil, "The `NAME` of a machine image to offer, such as debian, instead of all. The first is the default.")
	flags.StringSliceVar(&o.FirewallTypes, "firewall-type", nil, "A `SIZE` that firewalls may have, instead of all, smallest first. The first is the default.")
	flags.StringSliceVar(&o.ARM64, "arm64", nil, "A `PATTERN` for the IDs of sizes and images that are arm64, such as '*-arm*'. All others are amd64.")
	flags.BoolVar(&o.IgnoreExpiry, "ignore-expiry", false, "Offer all images without expiration dates, so that none forces an update.")
	flags.BoolVar(&o.PreviewFirewallImages, "preview-firewall-images", false, "Offer firewall images in preview too, though one may then become the default.")
	flags.BoolVar(&o.InPlaceUpdates, "in-place-updates", false, "Also offer each release of Debian and Ubuntu without a patch level, as pools need it that update in place.")
	flags.DurationVar(&o.Timeout, "request-timeout", metal.DefaultTimeout, "How long to wait for each answer of metal-api.")
}

func (o *Options) check() error {
	var errs []error
	for _, err := range validation.CheckEndpoint(field.NewPath("--endpoint"), o.Endpoint) {
		errs = append(errs, err)
	}
	if problems := utilvalidation.IsDNS1123Subdomain(o.Name); len(problems) > 0 {
		errs = append(errs, fmt.Errorf("--name %q: %s", o.Name, strings.Join(problems, "; ")))
	}
	if !isPlainName(o.Region) {
		errs = append(errs, fmt.Errorf("--region %q must be %s", o.Region, plainName))
	}
	for _, pattern := range o.ARM64 {
		if _, err := path.Match(pattern, ""); err != nil {
			errs = append(errs, fmt.Errorf("--arm64 %q: %w", pattern, err))
		}
	}
	if o.Timeout <= 0 {
		errs = append(errs, errors.New("--request-timeout must be more than zero"))
	}
	return errors.Join(errs...)
}

func (o *Options) architectureOf(id string) string {
	if slices.ContainsFunc(o.ARM64, func(pattern string) bool { return matches(pattern, id) }) {
		return v1beta1constants.ArchitectureARM64
	}
	return v1beta1constants.ArchitectureAMD64
}

func matches(pattern, id string) bool {
	matched, _ := path.Match(pattern, id) // check has refused malformed patterns.
	return matched
}

const plainName = "1 to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"

// isPlainName reports whether Gardener accepts the text as a name, and can label nodes with it.
func isPlainName(text string) bool {
	return text != "" && len(utilvalidation.IsValidLabelValue(text)) == 0
}

// choose returns the wanted values in their order and each once, or all if none is wanted.
func choose(flag string, wanted, all []string) ([]string, error) {
	if len(wanted) == 0 {
		return all, nil
	}
	var chosen []string
	for _, value := range wanted {
		if !slices.Contains(all, value) {
			return nil, fmt.Errorf("%s %q is not among those that can be offered: %q", flag, value, all)
		}
		if !slices.Contains(chosen, value) {
			chosen = append(chosen, value)
		}
	}
	return chosen, nil
}
