package pods

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	probeTimeout         = 5 * time.Second
	failuresUntilUnready = 3
)

// errDead says that a container has failed its liveness probe too often.
var errDead = errors.New("the liveness probe has failed")

//nolint:gosec // A kubelet verifies no certificate either.
var probeClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

// probeState is what the probes have found since the process started.
type probeState struct {
	started, ready      bool
	readiness, liveness probeRecord
}

type probeRecord struct {
	asked time.Time
	// failures counts those since the last success.
	failures int32
}

// runProbes asks the probes that are due, and returns why the container is not ready, if it is not.
//
// A container that is starting or unready is asked at every call, so that no delay or period slows a test down. Without
// a startup probe, its readiness or else its liveness probe tells when it has started.
func (c *container) runProbes(ctx context.Context, now time.Time) error {
	if !c.started {
		if err := c.probe(ctx, cmp.Or(c.spec.StartupProbe, c.spec.ReadinessProbe, c.spec.LivenessProbe)); err != nil {
			return err
		}
		c.started, c.liveness.asked = true, now
	}

	if probe := c.spec.LivenessProbe; probe != nil && now.Sub(c.liveness.asked) >= time.Duration(probe.PeriodSeconds)*time.Second {
		if err := c.liveness.note(now, c.probe(ctx, probe)); err != nil && c.liveness.failures >= probe.FailureThreshold {
			return fmt.Errorf("%w %d times: %w", errDead, c.liveness.failures, err)
		}
	}

	if c.ready && now.Sub(c.readiness.asked) < refreshInterval {
		return nil
	}
	err := c.readiness.note(now, c.probe(ctx, c.spec.ReadinessProbe))
	if c.ready = err == nil || (c.ready && c.readiness.failures < failuresUntilUnready); c.ready {
		return nil
	}
	return err
}

func (r *probeRecord) note(now time.Time, result error) error {
	r.asked = now
	if r.failures++; result == nil {
		r.failures = 0
	}
	return result
}

// probe asks once. A missing probe succeeds.
func (c *container) probe(ctx context.Context, probe *corev1.Probe) error {
	if probe == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch {
	case probe.HTTPGet != nil:
		return c.probeHTTP(ctx, probe.HTTPGet)
	case probe.TCPSocket != nil:
		return c.probeTCP(ctx, probe.TCPSocket)
	default:
		return errors.New("the sandbox runs only httpGet and tcpSocket probes")
	}
}

func (c *container) probedAddress(port intstr.IntOrString) (string, error) {
	address, ok := c.address(port)
	if !ok {
		return "", fmt.Errorf("the probe asks port %s, on which the program is not told to listen", &port)
	}
	return address, nil
}

func (c *container) probeTCP(ctx context.Context, action *corev1.TCPSocketAction) error {
	address, err := c.probedAddress(action.Port)
	if err != nil {
		return err
	}
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}

func (c *container) probeHTTP(ctx context.Context, action *corev1.HTTPGetAction) error {
	address, err := c.probedAddress(action.Port)
	if err != nil {
		return err
	}
	url := strings.ToLower(string(action.Scheme)) + "://" + address + action.Path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := probeClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s answers %s", action.Path, response.Status)
	}
	return nil
}

// address returns where on this host a container port, given by number or name, is served.
func (c *container) address(port intstr.IntOrString) (string, bool) {
	number := port.IntVal
	for _, declared := range c.spec.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			number = declared.ContainerPort
		}
	}
	c.portsMutex.Lock()
	defer c.portsMutex.Unlock()
	if hostPort := c.ports[number]; hostPort != nil {
		return hostPort.Address(), true
	}
	return "", false
}
