package driver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/prometheus/procfs"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

// startDriver runs the container that the webhook adds. Of two flags with one name, the later counts.
func (r *run) startDriver() (err error) {
	if r.port, err = process.ReservePort(); err != nil {
		return err
	}
	r.cleanup.Add(r.port.Release)
	container := controlplane.DriverContainer(&gardencorev1beta1.Shoot{}, namespace, "")
	spec := process.Spec{Executable: r.programs[programs.Extension], Dir: r.dir, LogFile: filepath.Join(r.dir, "driver.log"), Args: append(container.Args,
		"--control-kubeconfig="+r.seed.driverKubeconfig, "--target-kubeconfig="+r.shoot.driverKubeconfig,
		"--address="+process.Loopback, "--port="+strconv.Itoa(r.port.Number), "--profiling="+strconv.FormatBool(r.Profile),
	)}
	for _, variable := range container.Env {
		spec.Env = append(spec.Env, variable.Name+"="+variable.Value)
	}
	if r.driver, err = process.Start(spec); err != nil {
		return err
	}
	r.cleanup.Add(r.driver.Kill)
	return nil
}

// usage is what the driver has taken since its start.
type usage struct {
	cpu time.Duration
	// memory leaves out the mapped binary, which all drivers on a seed's node share.
	memory uint64
}

// usage also notes the peak. The kernel's own includes the mapped binary, whose pages come and go.
func (r *run) usage() (usage, error) {
	proc, err := procfs.NewProc(r.driver.PID())
	if err != nil {
		return usage{}, cmp.Or(r.driver.Err(), err)
	}
	stat, statErr := proc.Stat()
	status, statusErr := proc.NewStatus()
	r.result.Peak = max(r.result.Peak, status.RssAnon)
	return usage{cpu: time.Duration(stat.CPUTime() * float64(time.Second)), memory: status.RssAnon}, cmp.Or(r.driver.Err(), statErr, statusErr)
}

func (r *run) saveHeapProfile(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+r.port.Address()+"/debug/pprof/heap?gc=1", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	profile, err := io.ReadAll(response.Body)
	return errors.Join(err, response.Body.Close(), os.WriteFile(filepath.Join(r.dir, "heap.pprof"), profile, 0o600))
}
