package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
)

const (
	restartDelay = time.Second
	stopGrace    = 5 * time.Second
	// refreshInterval is how often a ready container's readiness is probed, and a running one gets its mounted files renewed.
	refreshInterval = 2 * time.Second
)

// container is one container of a Pod. Without a program it is ready once all that it refers to exists.
type container struct {
	spec    corev1.Container
	program Program
	sources *sources
	kubelet *Kubelet
	// root is the folder that stands for the container's /.
	root    string
	logFile string

	process   *process.Process
	restarts  int32
	lastExit  error
	notBefore time.Time
	refreshed time.Time
	probeState

	// ports maps the container's port numbers to this host's. They survive restarts. Resolve reads them too.
	portsMutex sync.Mutex
	ports      map[int32]*process.Port
}

// sync does what is due and returns why the container is not ready, if it is not.
func (c *container) sync(ctx context.Context) error {
	if c.program == nil {
		return c.syncStandIn(ctx)
	}
	if c.process != nil {
		if err := c.process.Err(); err != nil {
			c.noteExit(err)
		}
	}
	if c.process == nil {
		if time.Now().Before(c.notBefore) {
			return c.lastExit
		}
		if err := c.start(ctx); err != nil {
			return err
		}
	}

	if time.Since(c.refreshed) > refreshInterval {
		// As under a kubelet, a running container keeps its old files when their source has gone.
		_ = c.mountVolumes(ctx)
		c.refreshed = time.Now()
	}

	err := c.runProbes(ctx, time.Now())
	if err == nil {
		c.lastExit = nil
		return nil
	}
	err = fmt.Errorf("%w (log: %s)", err, c.logFile)
	if errors.Is(err, errDead) {
		c.process.Stop(stopGrace)
		c.noteExit(err)
	}
	// In a crash loop, the last exit says more than the closed port does.
	return cmp.Or(c.lastExit, err)
}

func (c *container) noteExit(err error) {
	c.process, c.probeState, c.lastExit, c.notBefore = nil, probeState{}, err, time.Now().Add(restartDelay)
	c.restarts++
}

func (c *container) syncStandIn(ctx context.Context) error {
	if c.ready {
		return nil
	}
	if _, err := c.sources.environment(ctx, c.spec); err != nil {
		return err
	}
	for _, mount := range c.spec.VolumeMounts {
		if _, err := c.sources.files(ctx, mount.Name); err != nil {
			return err
		}
	}
	c.ready = true
	return nil
}

func (c *container) start(ctx context.Context) error {
	if err := os.MkdirAll(c.root, 0o700); err != nil {
		return err
	}
	if err := c.mountVolumes(ctx); err != nil {
		return err
	}
	env, err := c.sources.environment(ctx, c.spec)
	if err != nil {
		return err
	}

	launch := &Launch{Env: map[string]string{}, container: c}
	for name, value := range env {
		launch.Env[name] = launch.HostPath(value)
	}
	args := c.spec.Args
	if len(c.spec.Command) > 0 {
		args = slices.Concat(c.spec.Command[1:], args)
	}
	for _, arg := range args {
		launch.Args = append(launch.Args, launch.hostArg(expand(arg, env)))
	}
	if err := c.program(ctx, launch); err != nil {
		c.lastExit, c.notBefore = err, time.Now().Add(restartDelay)
		return err
	}

	spec := process.Spec{Executable: launch.Executable, Args: launch.Args, Env: []string{process.RareCollections}, Dir: c.root, LogFile: c.logFile}
	for name, value := range launch.Env {
		spec.Env = append(spec.Env, name+"="+value)
	}
	c.kubelet.options.Log.Info("Starting", "namespace", c.sources.pod.Namespace, "executable", spec.Executable, "args", spec.Args)
	c.process, err = process.Start(spec)
	c.refreshed = time.Now()
	return err
}

func (c *container) kill() {
	if c.process != nil {
		c.process.Kill()
	}
	c.process, c.probeState = nil, probeState{}
}

func (c *container) stop() {
	if c.process != nil {
		c.process.Stop(stopGrace)
	}
	c.portsMutex.Lock()
	defer c.portsMutex.Unlock()
	for _, port := range c.ports {
		port.Release()
	}
	clear(c.ports)
}
