package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

const probeTimeout = 5 * time.Second

// probe asks the container's HTTP readiness probe, or else its liveness probe. It ignores their delays and periods.
func (c *container) probe(ctx context.Context) error {
	probe := cmp.Or(c.spec.ReadinessProbe, c.spec.LivenessProbe)
	if probe == nil {
		return nil
	}
	if probe.HTTPGet == nil {
		return errors.New("the sandbox runs only httpGet probes")
	}
	address, ok := c.address(probe.HTTPGet.Port)
	if !ok {
		return fmt.Errorf("the probe asks port %s, on which the program is not told to listen", &probe.HTTPGet.Port)
	}

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	url := strings.ToLower(string(probe.HTTPGet.Scheme)) + "://" + address + probe.HTTPGet.Path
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
		return fmt.Errorf("%s answers %s", probe.HTTPGet.Path, response.Status)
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
