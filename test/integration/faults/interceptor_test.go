package faults_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

var errReplyLost = errors.New("injected: the connection broke before the reply")

// tap records the calls of the current step, and picks those that its faults are for.
type tap struct {
	mutex  sync.Mutex
	faults []fault
	calls  []call
	struck []fault
	// late holds from a lost reply until the next pause.
	late bool
}

func (t *tap) arm(faults []fault) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.faults, t.calls, t.struck, t.late = faults, nil, nil, false
}

func (t *tap) result() (calls []call, struck []fault) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.calls, t.struck
}

// pass returns no effect for a call that is left alone.
func (t *tap) pass(c call) effect {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	c.nth = 1
	for _, earlier := range t.calls {
		if earlier == c {
			c.nth++
		}
	}
	t.calls = append(t.calls, c)
	i := slices.IndexFunc(t.faults, func(f fault) bool { return f.call == c })
	if i < 0 {
		return ""
	}
	f := t.faults[i]
	t.struck, t.late = append(t.struck, f), t.late || f.effect == replyLost || c.target == toGardener
	return f.effect
}

func (t *tap) takeLate() (late bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	late, t.late = t.late, false
	return late
}

// tapSeed stands between the product and a seed.
func (l *life) tapSeed(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	name, err := l.nameRequest(request)
	if err != nil {
		return nil, err
	}
	changes := request.Method != http.MethodGet
	effect := l.tap.pass(call{target: toSeed, request: name, changes: changes})
	if effect == refused {
		return reply(http.StatusInternalServerError, apierrors.NewInternalError(errors.New("injected: etcd is away")).Status())
	}
	if !changes {
		return next.RoundTrip(request)
	}
	if effect == overtaken {
		l.settle(request.Context())
		defer l.settle(request.Context())
	}
	response, err := l.reads.write(request, next)
	if resourceOf(request) == "infrastructures" {
		l.checkStoredState(request.Context())
	}
	return deliver(effect, response, err)
}

// tapMetal stands between the product and metal-api.
func (l *life) tapMetal(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	name, err := l.nameRequest(request)
	if err != nil {
		return nil, err
	}
	searches := strings.HasSuffix(request.URL.Path, "/find") || strings.HasSuffix(request.URL.Path, "/capacity")
	effect := l.tap.pass(call{target: toMetal, request: name, changes: request.Method != http.MethodGet && !searches})
	if effect == refused {
		// This is how metal-api reports an outage of its database.
		return reply(http.StatusUnprocessableEntity, `{"statuscode":422,"message":"injected: the database is away"}`)
	}
	response, err := next.RoundTrip(request)
	return deliver(effect, response, err)
}

// startMetalProxy gives the product a way of its own to the simulator, so that the stand-ins' calls are not tapped.
func (l *life) startMetalProxy() (endpoint string, stop func(), err error) {
	simulator, err := url.Parse(l.metal.URL())
	if err != nil {
		return "", nil, err
	}
	pool := &http.Transport{}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = simulator.Scheme, simulator.Host },
		Transport:    roundTripper(func(request *http.Request) (*http.Response, error) { return l.tapMetal(request, pool) }),
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	return proxy.URL + simulator.Path, func() { proxy.Close(); pool.CloseIdleConnections() }, nil
}

// nameRequest adds the subject to a path that lacks it, because calls that run in parallel have no fixed order.
func (l *life) nameRequest(request *http.Request) (string, error) {
	name := request.Method + " " + request.URL.Path
	if request.Method == http.MethodPost && request.Body != nil {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return "", err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		var subject struct {
			Metadata       metav1.ObjectMeta `json:"metadata"`
			Name           string            `json:"name"`
			AllocationName string            `json:"allocation_name"`
			Address        string            `json:"ipaddress"`
		}
		if err := json.Unmarshal(body, &subject); err != nil {
			return "", err
		}
		name += " " + cmp.Or(subject.Metadata.Name, subject.Address, subject.AllocationName, subject.Name)
	}
	return strings.TrimSpace(strings.Replace(l.anonymous(name), "/namespaces/{namespace}", "", 1)), nil
}

func deliver(effect effect, response *http.Response, err error) (*http.Response, error) {
	if err != nil || effect != replyLost {
		return response, err
	}
	return nil, errors.Join(errReplyLost, response.Body.Close())
}

func reply[Body metav1.Status | string](status int, body Body) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", runtime.ContentTypeJSON)
	recorder.WriteHeader(status)
	if err := json.NewEncoder(recorder).Encode(body); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}
