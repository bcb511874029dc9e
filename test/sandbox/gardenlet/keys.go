package gardenlet

import "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/rsakeys"

// The provider runs in its own process, and keeps Gardener's key sizes.
func init() { rsakeys.UseSmall() }
