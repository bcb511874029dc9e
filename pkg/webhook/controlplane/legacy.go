package controlplane

import (
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
)

// legacyAuditNamespace is a namespace that metal-stack's extension makes visible to the resource manager, and in which older
// releases of its gardener-extension-audit deploy. Remove it once those releases are no longer supported beside us.
const legacyAuditNamespace = "audit"

// hasLegacyFiles reports whether the nodes get DNS and NTP through files, as under metal-stack's extension. Newer machines
// get both at allocation, but older ones have only the files, and the node agent deletes a file that leaves the
// OperatingSystemConfig. Remove it once no OperatingSystemConfig lists one of these paths in status.extensionFiles.
func hasLegacyFiles(osc *extensionsv1alpha1.OperatingSystemConfig) bool {
	paths := []string{"/etc/resolv.conf", "/etc/systemd/resolved.conf.d/dns.conf", "/etc/systemd/timesyncd.conf"}
	return slices.ContainsFunc(osc.Status.ExtensionFiles, func(file extensionsv1alpha1.File) bool { return slices.Contains(paths, file.Path) })
}
