package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const probeTimeout = 5 * time.Second

// probe asks the container's readiness probe, or else its liveness probe. It ignores their delays and periods.
func (c *container) probe(ctx context.Context) error {
	probe := cmp.Or(c.spec.ReadinessProbe, c.spec.LivenessProbe)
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
	request.Close = true
	response, err := http.DefaultClient.Do(request)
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
