package gardenlet

import (
	"log/slog"
	"path/filepath"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
)

func (s *Shoot) newKubelet(log *slog.Logger) (*pods.Kubelet, error) {
	if s.NodeSSH == nil {
		port, err := process.ReservePort()
		if err != nil {
			return nil, err
		}
		s.NodeSSH = port
		s.cleanup.Add(port.Release)
	}
	return pods.NewKubelet(pods.Options{
		ProgramFor:    s.seed.Images.InShoot(s.NodeSSH, s.firewallExporters),
		IsLeftOut:     s.isIdleRelay,
		TrustStandIns: true,
		Dir:           filepath.Join(s.dir, "pods"),
		LogDir:        filepath.Join(s.seed.Options.LogDir, s.Namespace),
		Log:           log,
	}), nil
}
