package images

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

// moveAuditForwarder moves the listeners to loopback, and turns each output that is not on loopback into standard
// output. A user's Shoot may name the Splunk of a real cluster.
func moveAuditForwarder(launch *pods.Launch) error {
	file, _ := launch.Args.Get("config-file")
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var config auditforwarder.Config
	if err := json.Unmarshal(content, &config); err != nil {
		return err
	}
	for i, output := range config.Outputs {
		if address, err := url.Parse(output.URL); err != nil || address.Hostname() != process.Loopback {
			config.Outputs[i].Type = metalv1alpha1.AuditOutputStdout
		}
	}
	if content, err = json.Marshal(config); err != nil {
		return err
	}
	launch.Args.Set("config-file", file+".sandbox")
	return errors.Join(
		os.WriteFile(file+".sandbox", content, 0o600),
		moveAddress(launch, "bind-address", fmt.Sprintf(":%d", auditforwarder.Port)),
		moveAddress(launch, "metrics-bind-address", fmt.Sprintf(":%d", auditforwarder.MetricsPort)),
	)
}
