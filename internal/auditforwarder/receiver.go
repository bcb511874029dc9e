package auditforwarder

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const splunkPath = "/services/collector/event"

// receiver posts each batch to a tenant's endpoint.
type receiver struct {
	// transport, unlike a client, follows no redirect.
	transport *http.Transport
	url       string
	header    http.Header
	// frame returns the pieces of the body, which share the events' memory.
	frame func([]event) net.Buffers
}

// newReceiver begins each error with the field's name.
func newReceiver(config OutputConfig, host, dir string) (*receiver, error) {
	if address, err := url.Parse(config.URL); err != nil || address.Scheme != "https" || address.Host == "" {
		return nil, errors.New("url: must have the form https://host[:port][/path]")
	}
	r := &receiver{
		url: config.URL,
		// The empty key is not sent. It lets the transport try again if a kept connection turns out to be closed.
		header: http.Header{"User-Agent": {"gardener-extension-audit-forwarder"}, "Idempotency-Key": nil},
		transport: &http.Transport{
			// A dial outlives its request, and holds one of the connections meanwhile.
			DialContext:            (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			TLSClientConfig:        &tls.Config{MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout:    10 * time.Second,
			IdleConnTimeout:        time.Minute,
			MaxConnsPerHost:        32,
			MaxIdleConnsPerHost:    32,
			MaxResponseHeaderBytes: 16 << 10,
			WriteBufferSize:        16 << 10,
			DisableCompression:     true,
		},
	}
	var scheme string
	switch config.Type {
	case metalv1alpha1.AuditOutputHTTPS:
		scheme, r.frame = "Bearer", asLines
		r.header.Set("Content-Type", "application/x-ndjson")
	case metalv1alpha1.AuditOutputSplunk:
		scheme, r.frame, r.url = "Splunk", forSplunk(host, config.Index), splunkURL(config.URL)
		r.header.Set("Content-Type", "application/json")
	default:
		return nil, fmt.Errorf("type: %q is unknown", config.Type)
	}
	if config.TokenFile != "" {
		token, err := os.ReadFile(filepath.Join(dir, config.TokenFile)) //nolint:gosec // The provider names the file.
		if err != nil {
			return nil, fmt.Errorf("tokenFile: %w", err)
		}
		r.header.Set("Authorization", scheme+" "+strings.TrimSpace(string(token)))
	}
	if config.CAFile != "" {
		var err error
		if r.transport.TLSClientConfig.RootCAs, err = cert.NewPool(filepath.Join(dir, config.CAFile)); err != nil {
			return nil, fmt.Errorf("caFile: %w", err)
		}
	}
	return r, nil
}

// splunkURL takes the collector's address with or without its path, as Splunk's guides show all of these.
func splunkURL(address string) string {
	address = strings.TrimRight(address, "/")
	address = strings.TrimSuffix(strings.TrimSuffix(address, splunkPath), "/services/collector")
	return address + splunkPath
}

func (r *receiver) deliver(ctx context.Context, events []event) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, nil)
	if err != nil {
		return err
	}
	pieces := r.frame(events)
	for _, piece := range pieces {
		request.ContentLength += int64(len(piece))
	}
	body := func() io.ReadCloser { return io.NopCloser(new(slices.Clone(pieces))) }
	request.Header, request.Body, request.GetBody = r.header, body(), func() (io.ReadCloser, error) { return body(), nil }

	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	// The answer is read only to keep the connection. It may quote the token.
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

func asLines(events []event) net.Buffers {
	pieces, end := make(net.Buffers, 0, 2*len(events)), []byte("\n")
	for _, event := range events {
		pieces = append(pieces, event.json, end)
	}
	return pieces
}

func forSplunk(host, index string) func([]event) net.Buffers {
	fields, _ := json.Marshal(struct { // Strings always encode.
		Host  string `json:"host,omitempty"`
		Index string `json:"index,omitempty"`
		Event int    `json:"event"`
	}{Host: host, Index: index})
	// What is left ends in "event":, and is shared by all events.
	opening := fields[:len(fields)-len("0}")]
	return func(events []event) net.Buffers {
		pieces := make(net.Buffers, 0, 3*len(events))
		for _, event := range events {
			pieces = append(pieces, opening, event.json, fmt.Appendf(nil, `,"time":%d.%06d}`+"\n", event.time.Unix(), event.time.Nanosecond()/1000))
		}
		return pieces
	}
}
