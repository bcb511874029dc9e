package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

func stayUp(ctx context.Context, l *landscape) error {
	dir := filepath.Dir(l.LogDir)
	deaths := &hardware.Deaths{Metal: l.Metal, Dir: filepath.Join(dir, "dead"), Out: l.out}
	// The commands get a key of their own, since the one in users' files may also open a real metal-api.
	key, keyFile := rand.Text(), filepath.Join(dir, "metal-api.key")
	l.Metal.AddHMACKey(metalsim.AuthTypeAdmin, key)
	if err := errors.Join(os.Mkdir(deaths.Dir, 0o700), os.WriteFile(keyFile, []byte(key), 0o600)); err != nil {
		return err
	}

	l.say("\nUp after %s.\n", l.elapsed())
	l.printAddresses()
	l.printKubectlCommands(deaths.Dir)
	l.printOperatorCommands(keyFile)
	l.say("\nPress Ctrl-C to stop.")
	steps.Loop(ctx, slog.New(slog.NewTextHandler(l.out, nil)), func(context.Context) error { return deaths.Sync() })
	l.say("\nStopping")
	return nil
}

func (l *landscape) printAddresses() {
	printTable(l.out, [][]string{
		{"Garden", "export KUBECONFIG=" + l.Garden.Kubeconfig},
		{"Seed", "export KUBECONFIG=" + l.SeedKubeconfig},
		{"Shoot", "export KUBECONFIG=" + l.shoot.Kubeconfig},
		{"Its namespace in the seed", l.shoot.Namespace},
		{"metal-api", l.Metal.URL()},
		{"Provider metrics", "http://" + l.Provider.MetricsAddress + "/metrics"},
		{"Logs", l.LogDir},
	})
}

func (l *landscape) printKubectlCommands(deadDir string) {
	shoot := fmt.Sprintf("-n %s shoot %s", l.object.Namespace, l.object.Name)
	l.say("\nTry these with the garden's KUBECONFIG, in another terminal. Each operation shows its steps here.\n")
	printTable(l.out, [][]string{
		{"Follow the shoots", "kubectl get shoots -A --watch"},
		{"Change this one", "kubectl edit " + shoot},
		{"Apply an edited file, or a new one", "kubectl apply -f FILE"},
		{"Maintain it now", "kubectl annotate " + shoot + " " + v1beta1constants.GardenerOperation + "=" + v1beta1constants.ShootOperationMaintain},
		{"Look into this one", "kubectl --kubeconfig " + l.shoot.Kubeconfig + " get nodes"},
		{"Or into any other", "kubectl --kubeconfig " + filepath.Join(filepath.Dir(l.SeedKubeconfig), "shoot--PROJECT--NAME", "kubeconfig") + " get nodes"},
		{"Make a node's or firewall's server die", "touch " + filepath.Join(deadDir, "NAME")},
		{"Confirm the shoot's deletion", "kubectl annotate " + shoot + " " + v1beta1constants.ConfirmationDeletion + "=true"},
		{"Delete it", "kubectl delete " + shoot},
	})
}

// printOperatorCommands names the simulator as the endpoint, because the garden's profiles keep the one in users' files.
func (l *landscape) printOperatorCommands(keyFile string) {
	l.say(`
An operator's commands work here too:

  export METAL_AUTH_HMAC="$(cat %s)" PATH="%s:$PATH"
  gardener-extension status --kubeconfig %s %s
  gardener-extension orphans --kubeconfig %[5]s --endpoint %[6]s
  kubectl --kubeconfig %[5]s get cloudprofiles,namespacedcloudprofiles,shoots -A -o yaml | gardener-extension plan --endpoint %[6]s -`,
		keyFile, filepath.Dir(l.Binary), l.SeedKubeconfig, l.shoot.Namespace, l.Garden.Kubeconfig, l.Metal.URL())
}
