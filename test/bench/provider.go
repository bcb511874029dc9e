package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const (
	configurationKind = `apiVersion: metal.provider.extensions.config.gardener.cloud/v1alpha1, kind: ControllerConfiguration`
	// measuredConfiguration leaves the health checks to the benchmark's request.
	measuredConfiguration = `{` + configurationKind + `, healthCheckConfig: {syncPeriod: 24h}}`
	// creatingConfiguration lifts the rate limit while nothing is measured.
	creatingConfiguration = `{` + configurationKind + `, clientConnection: {qps: 1000, burst: 1000}}`
)

// provider is the process under test.
type provider struct {
	executable, dir, logDir             string
	webhooks, health, metrics, profiler *process.Port
	process                             *process.Process
}

// Memory is in bytes.
type Memory struct {
	// Peak is the most that was resident. Of what is resident at the end, Mapped is the binary's own file.
	Peak, Mapped uint64
}

func (r *run) newProvider(ctx context.Context) (p *provider, err error) {
	p = &provider{executable: filepath.Join(r.Dir, "gardener-extension"), dir: filepath.Join(r.Dir, "provider"), logDir: sandbox.LogDir(r.Dir)}
	// Linux maps up to 30 MiB more of a file that was written in large pieces, as the linker does.
	cp := exec.CommandContext(ctx, "cp", cmp.Or(r.Executable, r.programs[programs.Extension]), p.executable) // #nosec G204 -- The caller names the program.
	if output, err := cp.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("copying the program: %w: %s", err, output)
	}
	for _, port := range []**process.Port{&p.webhooks, &p.health, &p.metrics, &p.profiler} {
		if *port, err = process.ReservePort(); err != nil {
			return nil, err
		}
		r.cleanup.Add((*port).Release)
	}
	return p, os.MkdirAll(p.dir, 0o700)
}

// start returns when the provider reports that it is ready.
func (p *provider) start(ctx context.Context, in *seed.Seed, configuration string, args ...string) error {
	namespace, kubeconfig, err := in.ProviderKubeconfig(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(filepath.Join(p.dir, "kubeconfig"), kubeconfig, 0o600), os.WriteFile(filepath.Join(p.dir, "config.yaml"), []byte(configuration), 0o600)); err != nil {
		return err
	}
	if p.process, err = process.Start(process.Spec{
		Executable: p.executable, Dir: p.dir, LogFile: filepath.Join(p.logDir, "provider.log"),
		Env: []string{"LEADER_ELECTION_NAMESPACE=" + namespace, "WEBHOOK_CONFIG_NAMESPACE=" + namespace},
		Args: append([]string{
			"provider", "--kubeconfig=kubeconfig", "--config-file=config.yaml", "--gardener-version=" + in.GardenerVersion,
			"--webhook-config-mode=url", "--webhook-config-url=" + p.webhooks.Address(), "--webhook-config-cert-dir=" + filepath.Join(p.dir, "certificates"),
			"--webhook-config-server-host=" + process.Loopback, "--webhook-config-server-port=" + strconv.Itoa(p.webhooks.Number),
			"--health-bind-address=" + p.health.Address(), "--metrics-bind-address=" + p.metrics.Address(), "--pprof-bind-address=" + p.profiler.Address(),
		}, args...),
	}); err != nil {
		return err
	}
	return steps.WaitFor(ctx, "the provider to be ready", func(ctx context.Context) error {
		if err := p.process.Err(); err != nil {
			return steps.Final(err)
		}
		_, err := get(ctx, "http://"+p.health.Address()+"/readyz")
		return err
	})
}

func (p *provider) stop() {
	if p.process != nil {
		p.process.Stop(10 * time.Second)
	}
}

func (p *provider) cpuTime() (time.Duration, error) {
	proc, err := procfs.NewProc(p.process.PID())
	if err != nil {
		return 0, cmp.Or(p.process.Err(), err)
	}
	stat, err := proc.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second)), err
}

func (p *provider) memory() (Memory, error) {
	proc, err := procfs.NewProc(p.process.PID())
	if err != nil {
		return Memory{}, err
	}
	status, err := proc.NewStatus()
	return Memory{Peak: status.VmHWM, Mapped: status.RssFile}, err
}

// profileCPU saves slices, since net/http/pprof wants to know beforehand how long it takes.
func (p *provider) profileCPU(ctx, while context.Context, name string) error {
	for slice := 0; while.Err() == nil; slice++ {
		if err := p.saveProfile(ctx, fmt.Sprint(name, "-", slice), "profile?seconds=5"); err != nil {
			return err
		}
	}
	return nil
}

// saveProfile takes a query of net/http/pprof.
func (p *provider) saveProfile(ctx context.Context, name, query string) error {
	profile, err := get(ctx, "http://"+p.profiler.Address()+"/debug/pprof/"+query)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(p.logDir, name+".pprof"), profile, 0o600)
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	return send(http.DefaultClient, request)
}

func send(through *http.Client, request *http.Request) ([]byte, error) {
	response, err := through.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", request.URL, response.Status)
	}
	return body, nil
}
