package validation

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	maxEnvironments           = 500
	maxEnvironmentsConfigSize = 1 << 20
	// maxEntries bounds each list within an environment.
	maxEntries     = 64
	maxGroupLength = 512
)

// ReadEnvironmentsConfig decodes and checks the providerConfig of a shoot's metal-environments. It does not check the
// allowed networks, because the profile can change them while the Shoot stays as it is.
func ReadEnvironmentsConfig(object *gardencorev1beta1.Shoot, raw *runtime.RawExtension) (config metalv1alpha1.EnvironmentsConfig, report Report) {
	path := extensionConfigPath(object, metalv1alpha1.EnvironmentsExtensionType)
	report = embedded{path, "EnvironmentsConfig", maxEnvironmentsConfigSize}.decode(raw, &config, &config.TypeMeta, func(r *Report) {
		if v1beta1helper.IsWorkerless(object) {
			r.Add(field.Forbidden(path, "a workerless shoot has neither pods nor a firewall"))
		}
		r.checkLimits(path.Child("defaultLimits"), config.DefaultLimits)
		r.checkQuota(path.Child("defaultQuota"), config.DefaultQuota)
		namespaces := unique{}
		checkEach(r, path.Child("environments"), config.Environments, maxEnvironments, func(path *field.Path, environment metalv1alpha1.Environment) {
			r.checkNamespace(path, environment, namespaces)
			r.checkEnvironment(path, environment)
		})
	})
	return config, report
}

func (s *decodedShoot) checkEnvironments(r *Report, index int) {
	config, report := ReadEnvironmentsConfig(s.Shoot, s.Spec.Extensions[index].ProviderConfig)
	r.Merge(report)
	s.environments = config.Environments
	if shoot.AccessType(s.controlPlane) != metalv1alpha1.NetworkAccessForbidden || s.offer == nil || s.offer.NetworkIsolation == nil ||
		len(config.Environments) > maxEnvironments {
		return
	}
	for i, environment := range config.Environments {
		path := extensionPath(index).Child("providerConfig", "environments").Index(i).Child("egress")
		r.Add(CheckAllowedEgress(path, environment.Egress, s.offer.NetworkIsolation.AllowedNetworks.Egress)...)
	}
}

func (r *Report) warnOfDeletedNamespaces(current, old []metalv1alpha1.Environment) {
	deleted := sets.New[string]()
	for _, environment := range old {
		if environment.DeletionPolicy == metalv1alpha1.DeletionPolicyDelete {
			deleted.Insert(environment.Namespace())
		}
	}
	for _, environment := range current {
		deleted.Delete(environment.Namespace())
	}
	if deleted.Len() > 0 {
		r.Warn(field.NewPath("spec", "extensions"), "DELETES with their workloads and volumes the namespaces "+strings.Join(sets.List(deleted), ", "))
	}
}

func (r *Report) warnOfRenewedAccounts(current, old []metalv1alpha1.Environment) {
	formerAdmins, renewed := map[string][]string{}, sets.New[string]()
	for _, environment := range old {
		formerAdmins[environment.Namespace()] = environment.AdminGroups
	}
	isOwn := func(account metalv1alpha1.PipelineServiceAccount) bool { return account.Namespace == "" }
	for _, environment := range current {
		if !sets.New(environment.AdminGroups...).HasAll(formerAdmins[environment.Namespace()]...) && slices.ContainsFunc(environment.PipelineServiceAccounts, isOwn) {
			renewed.Insert(environment.Namespace())
		}
	}
	if renewed.Len() > 0 {
		r.Warn(field.NewPath("spec", "extensions"), "removing an admin group ends all tokens of the pipeline accounts in "+strings.Join(sets.List(renewed), ", "))
	}
}

func (r *Report) checkNamespace(path *field.Path, environment metalv1alpha1.Environment, namespaces unique) {
	appIsValid := r.checkName(path.Child("app"), environment.App, validation.IsDNS1123Label)
	if nameIsValid := r.checkName(path.Child("name"), environment.Name, validation.IsDNS1123Label); !appIsValid || !nameIsValid {
		return
	}
	switch namespace := environment.Namespace(); {
	case len(namespace) > validation.DNS1123LabelMaxLength:
		r.Add(field.Invalid(path.Child("name"), namespace, "the namespace <app>-<name> "+validation.MaxLenError(validation.DNS1123LabelMaxLength)))
	case isReservedNamespace(namespace):
		r.Add(field.Invalid(path.Child("name"), namespace, "the namespace <app>-<name> is reserved for the cluster's own components"))
	default:
		namespaces.check(r, path.Child("name"), namespace)
	}
}

func isReservedNamespace(name string) bool {
	prefix, _, _ := strings.Cut(name, "-")
	return slices.Contains([]string{"kube", "gardener"}, prefix) ||
		slices.Contains([]string{metallb.Namespace, csilvm.Namespace, "kubernetes-dashboard", "cilium-secrets", "calico-system"}, name)
}

func (r *Report) checkEnvironment(path *field.Path, environment metalv1alpha1.Environment) {
	if level := environment.PodSecurity; level != "" {
		r.Choose(path.Child("podSecurity"), level, []string{"privileged", "baseline", "restricted"}, "the Pod Security levels")
	}
	if policy := environment.DeletionPolicy; policy != "" {
		r.Choose(path.Child("deletionPolicy"), string(policy), []string{string(metalv1alpha1.DeletionPolicyRetain), string(metalv1alpha1.DeletionPolicyDelete)}, "the policies")
	}
	r.checkGroups(path.Child("adminGroups"), environment.AdminGroups)
	r.checkGroups(path.Child("readerGroups"), environment.ReaderGroups)
	r.checkPipelines(path.Child("pipelineServiceAccounts"), environment.PipelineServiceAccounts)
	r.checkAllowedBindings(path.Child("allowedRoleBindings"), environment.AllowedRoleBindings)
	r.checkLimits(path.Child("limits"), environment.Limits)
	r.checkQuota(path.Child("quota"), environment.Quota)
	checkEach(r, path.Child("egress"), environment.Egress, maxEntries, r.checkEgress)
	r.checkExposure(path.Child("allowedExposure"), environment)

	aliases := unique{}
	checkEach(r, path.Child("aliases"), environment.Aliases, maxEntries, func(path *field.Path, alias metalv1alpha1.DNSAlias) {
		if r.checkName(path.Child("name"), alias.Name, validation.IsDNS1035Label) {
			aliases.check(r, path.Child("name"), alias.Name)
		}
		if _, err := netip.ParseAddr(alias.Host); err == nil {
			r.Add(field.Invalid(path.Child("host"), alias.Host, "must be a DNS name: an alias cannot point to an address"))
		} else {
			r.checkName(path.Child("host"), strings.TrimSuffix(alias.Host, "."), validation.IsDNS1123Subdomain)
		}
	})
}

func (r *Report) checkGroups(path *field.Path, groups []string) {
	seen := unique{}
	checkEach(r, path, groups, maxEntries, func(path *field.Path, group string) {
		switch {
		case group == "":
			r.Add(field.Required(path, ""))
		case len(group) > maxGroupLength:
			r.Add(field.TooLong(path, "", maxGroupLength))
		case group != strings.TrimSpace(group) || strings.ContainsFunc(group, func(c rune) bool { return !unicode.IsPrint(c) }):
			r.Add(field.Invalid(path, group, "must be printable, with no space at either end"))
		case strings.HasPrefix(group, "system:"):
			r.Add(field.Invalid(path, group, `must not begin with "system:": Kubernetes' own groups hold far more than a team`))
		default:
			seen.check(r, path, group)
		}
	})
}

func (r *Report) checkPipelines(path *field.Path, accounts []metalv1alpha1.PipelineServiceAccount) {
	seen := unique{}
	checkEach(r, path, accounts, maxEntries, func(path *field.Path, account metalv1alpha1.PipelineServiceAccount) {
		if account.Namespace != "" {
			r.checkName(path.Child("namespace"), account.Namespace, validation.IsDNS1123Label)
		}
		if account.Name == "default" {
			r.Add(field.Invalid(path.Child("name"), account.Name, "is reserved: every pod runs as this account unless it names another"))
		} else if r.checkName(path.Child("name"), account.Name, validation.IsDNS1123Subdomain) {
			seen.check(r, path, strings.TrimPrefix(account.Namespace+"/"+account.Name, "/"))
		}
	})
}

func (r *Report) checkAllowedBindings(path *field.Path, names []string) {
	seen := unique{}
	checkEach(r, path, names, maxEntries, func(path *field.Path, name string) {
		if slices.Contains(environments.BindingNames(), name) {
			r.Add(field.Invalid(path, name, "is reserved for the environment's own binding"))
		} else if r.checkName(path, name, content.IsPathSegmentName) {
			seen.check(r, path, name)
		}
	})
}

func (r *Report) checkLimits(path *field.Path, limits *metalv1alpha1.ContainerLimits) {
	if limits == nil {
		return
	}
	known := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	fields, ascending := []string{"defaultRequest", "default", "max"}, []corev1.ResourceList{limits.DefaultRequest, limits.Default, limits.Max}
	for i, list := range ascending {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			amount, path := list[name], path.Child(fields[i]).Key(string(name))
			if !slices.Contains(known, name) {
				r.Add(field.NotSupported(path, string(name), known))
			} else if amount.Sign() <= 0 {
				r.Add(field.Invalid(path, amount.String(), "must be positive"))
			}
			for j := i + 1; j < len(ascending); j++ {
				if bound, ok := ascending[j][name]; ok && bound.Sign() > 0 && amount.Cmp(bound) > 0 {
					r.Add(field.Invalid(path, amount.String(), "must not exceed that in "+fields[j]))
					break
				}
			}
		}
	}
}
