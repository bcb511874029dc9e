package metal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-openapi/runtime"
)

const (
	maxReplyBytes = 256 << 20
	maxRedirects  = 5
)

// transport bounds and measures every call, and turns every failure into an *Error.
type transport struct {
	*Connector

	openAPI      runtime.ContextualTransport
	endpoint     string
	installation string
	token        string
	paddedHMAC   bool
}

func (t *transport) Submit(operation *runtime.ClientOperation) (result any, err error) {
	report := t.breaker.admit(route{endpoint: t.endpoint, operation: operation.ID}, t.shoot)
	if report == nil {
		return nil, &Error{Kind: Unavailable, Operation: operation.ID, Message: "not asked, because such calls have timed out and another is still waiting"}
	}
	defer func() { report(err) }()
	start := time.Now()
	result, err = t.submit(operation)
	t.metrics.observe(t.installation, operation.ID, time.Since(start), err)
	return result, err
}

func (t *transport) submit(operation *runtime.ClientOperation) (any, error) {
	ctx, cancel := context.WithTimeout(operation.Context, t.timeout) //nolint:staticcheck // metal-go passes the context only here
	defer cancel()

	reply := &replyRecorder{next: t.pool}
	operation.Client = &http.Client{Transport: reply, CheckRedirect: followIfMethodIsKept}

	result, err := t.openAPI.SubmitContext(ctx, operation)
	switch {
	case reply.status == 0:
		return nil, &Error{Kind: Unavailable, Operation: operation.ID, Message: fmt.Sprint(err), cause: err}
	case reply.status >= http.StatusMultipleChoices:
		// A server may repeat the token in its refusal. An HMAC key is never sent.
		if t.token != "" {
			reply.body = bytes.ReplaceAll(reply.body, []byte(t.token), []byte("<token>"))
		}
		failure := classify(operation.ID, reply.status, reply.body)
		if failure.Kind == WrongCredentials && t.paddedHMAC {
			failure.Message += "; the HMAC key in the secret starts or ends with white space, such as a line break"
		}
		return nil, failure
	case err != nil, len(bytes.TrimSpace(reply.body)) == 0:
		// metal-go reads an empty body as an empty list, which would be taken for "nothing is allocated".
		return nil, &Error{Kind: Unavailable, Operation: operation.ID, Status: reply.status, Message: "the reply is not what metal-api sends"}
	}
	return result, nil
}

// followIfMethodIsKept stops at redirects that turn a request into a GET, whose success would prove nothing.
func followIfMethodIsKept(request *http.Request, earlier []*http.Request) error {
	if request.Method != earlier[0].Method || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// replyRecorder keeps the status and body of a reply, both of which metal-go loses when the body does not decode.
type replyRecorder struct {
	next   http.RoundTripper
	status int
	body   []byte
}

func (r *replyRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r.status, r.body = 0, nil
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, fmt.Errorf("reading the reply with status %d: %w", response.StatusCode, err)
	}
	r.status, r.body = response.StatusCode, body
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
