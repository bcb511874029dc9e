package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
)

// OutputIsOff is what the status says of a broken output that has no former token and CA.
const OutputIsOff = "is off, and its events are dropped"

const (
	failuresTimeout = 3 * time.Second
	maxFailuresSize = 8 << 10
)

// ReadFailures returns the cause for each output that loses events. It asks every pod, since the API server may
// send to only one. A pod that does not answer is passed over: one of an earlier version cannot, until the shoot is reconciled.
func ReadFailures(ctx context.Context, seed client.Reader, namespace string) (map[string]string, error) {
	pods := &corev1.PodList{}
	if err := seed.List(ctx, pods, client.InNamespace(namespace), client.MatchingLabels{v1beta1constants.LabelApp: Name}); err != nil {
		return nil, fmt.Errorf("listing the audit forwarder's pods: %w", err)
	}
	var group sync.WaitGroup
	answers := make([]map[string]string, len(pods.Items))
	for i, pod := range pods.Items {
		if address := metricsAddress(pod); address != "" {
			group.Go(func() {
				if err := askForFailures(ctx, address, &answers[i]); err != nil {
					logf.FromContext(ctx).Info("Cannot ask an audit forwarder about its outputs", "pod", client.ObjectKeyFromObject(&pod), "reason", err.Error())
				}
			})
		}
	}
	group.Wait()

	causes := map[string]string{}
	for _, answer := range answers {
		maps.Copy(causes, answer)
	}
	return causes, nil
}

// metricsAddress is empty for a pod that does not serve.
func metricsAddress(pod corev1.Pod) string {
	if pod.Status.PodIP == "" || pod.DeletionTimestamp != nil || !health.IsPodReady(&pod) {
		return ""
	}
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if container.Name == containerName && port.Name == metricsPortName {
				return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(port.ContainerPort)))
			}
		}
	}
	return ""
}

func askForFailures(ctx context.Context, address string, causes *map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, failuresTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+auditforwarder.FailuresPath, nil)
	if err != nil {
		return err
	}
	// This transport uses no proxy, and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxFailuresSize)).Decode(causes)
}
