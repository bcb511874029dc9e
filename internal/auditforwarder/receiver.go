package auditforwarder

import (
	"context"
	"crypto/tls"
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
)

// maxAnswerSize holds Splunk's answer to the largest query for acknowledgments.
const maxAnswerSize = 64 << 10

// receiver is a tenant's endpoint.
type receiver struct {
	// transport, unlike a client, follows no redirect.
	transport *http.Transport
	header    http.Header
}

// newReceiver begins each error with the field's name.
func newReceiver(config OutputConfig, dir, authScheme, contentType string) (*receiver, error) {
	if address, err := url.Parse(config.URL); err != nil || address.Scheme != "https" || address.Host == "" {
		return nil, errors.New("url: must have the form https://host[:port][/path]")
	}
	r := &receiver{
		// The empty Idempotency-Key is not sent. It lets the transport try again if a kept connection turns out to be closed.
		header: http.Header{"User-Agent": {"gardener-extension-audit-forwarder"}, "Content-Type": {contentType}, "Idempotency-Key": nil},
		transport: &http.Transport{
			// A dial needs its own timeout: it outlives its request, and counts against MaxConnsPerHost.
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
	if config.TokenFile != "" {
		token, err := os.ReadFile(filepath.Join(dir, config.TokenFile)) //nolint:gosec // The provider names the file.
		if err != nil {
			return nil, fmt.Errorf("tokenFile: %w", err)
		}
		r.header.Set("Authorization", authScheme+" "+strings.TrimSpace(string(token)))
	}
	if config.CAFile != "" {
		var err error
		if r.transport.TLSClientConfig.RootCAs, err = cert.NewPool(filepath.Join(dir, config.CAFile)); err != nil {
			return nil, fmt.Errorf("caFile: %w", err)
		}
	}
	return r, nil
}

// answer is what a receiver has said. Its body may quote the token, so only numbers from it may be logged.
type answer struct {
	status  int
	body    []byte
	cookies []*http.Cookie
}

func (a answer) err() error {
	if a.status/100 == 2 {
		return nil
	}
	return refusal{status: a.status}
}

// refusal is an answer that does not take the events. Errors that wrap it add only numbers and our own words.
type refusal struct{ status int }

func (r refusal) Error() string {
	return fmt.Sprintf("the receiver answered %d %s", r.status, http.StatusText(r.status))
}

// post sends the pieces, which share the events' memory, as one body.
func (r *receiver) post(ctx context.Context, address string, pieces net.Buffers, cookies ...*http.Cookie) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return answer{}, err
	}
	body := func() io.ReadCloser { return io.NopCloser(new(slices.Clone(pieces))) }
	request.Header, request.ContentLength = r.header.Clone(), int64(sizeOf(pieces))
	request.Body, request.GetBody = body(), func() (io.ReadCloser, error) { return body(), nil }
	for _, cookie := range cookies {
		request.AddCookie(cookie)
	}

	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	content, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerSize)) // The status alone says whether the body was taken.
	return answer{status: response.StatusCode, body: content, cookies: response.Cookies()}, nil
}

func sizeOf(pieces net.Buffers) (size int) {
	for _, piece := range pieces {
		size += len(piece)
	}
	return size
}
