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
	"path"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

var errReplyLost = errors.New("injected: the connection broke before the reply")

// interceptor records the calls of the current step, and picks those that its faults are for.
type interceptor struct {
	mutex    sync.Mutex
	faults   []fault
	calls    []call
	injected []fault
	// late is set by a lost reply. The next pause then lasts until the fake controllers have finished.
	late bool
}

func (in *interceptor) arm(faults []fault) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.faults, in.calls, in.injected, in.late = faults, nil, nil, false
}

func (in *interceptor) result() (calls []call, injected []fault) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return in.calls, in.injected
}

// pass records a call and returns the effect of its fault, or "" if it has none.
func (in *interceptor) pass(c call) effect {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	c.nth = 1
	for _, earlier := range in.calls {
		if earlier == c {
			c.nth++
		}
	}
	in.calls = append(in.calls, c)
	i := slices.IndexFunc(in.faults, func(f fault) bool { return f.call == c })
	if i < 0 {
		return ""
	}
	f := in.faults[i]
	in.injected, in.late = append(in.injected, f), in.late || f.effect == replyLost || c.target == toGardener
	return f.effect
}

func (in *interceptor) takeLate() (late bool) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	late, in.late = in.late, false
	return late
}

// interceptSeed carries the product's requests to a seed.
func (s *scenario) interceptSeed(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	name, err := s.nameRequest(request)
	if err != nil {
		return nil, err
	}
	changes := request.Method != http.MethodGet
	effect := s.interceptor.pass(call{target: toSeed, request: name, changes: changes})
	if effect == refused {
		return reply(http.StatusInternalServerError, apierrors.NewInternalError(errors.New("injected: etcd is away")).Status())
	}
	if !changes {
		return next.RoundTrip(request)
	}
	if effect == overtaken {
		s.settle(request.Context())
		defer s.settle(request.Context())
	}
	response, err := s.reads.write(request, next)
	if resourceOf(request.URL.Path) == "infrastructures" {
		s.checkStoredState(request.Context())
	}
	return deliver(effect, response, err)
}

// interceptMetal carries the product's requests to metal-api.
func (s *scenario) interceptMetal(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	name, err := s.nameRequest(request)
	if err != nil {
		return nil, err
	}
	searches := slices.Contains([]string{"find", "capacity", "try", "matches"}, path.Base(request.URL.Path))
	effect := s.interceptor.pass(call{target: toMetal, request: name, changes: request.Method != http.MethodGet && !searches})
	if effect == refused {
		// This is how metal-api reports an outage of its database.
		return reply(http.StatusUnprocessableEntity, `{"statuscode":422,"message":"injected: the database is away"}`)
	}
	response, err := next.RoundTrip(request)
	return deliver(effect, response, err)
}

// startMetalProxy gives the product a way of its own to the simulator, so that the fakes' calls are not intercepted.
func (s *scenario) startMetalProxy() (endpoint string, stop func(), err error) {
	simulator, err := url.Parse(s.metal.URL())
	if err != nil {
		return "", nil, err
	}
	pool := &http.Transport{}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = simulator.Scheme, simulator.Host },
		Transport:    roundTripper(func(request *http.Request) (*http.Response, error) { return s.interceptMetal(request, pool) }),
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	return proxy.URL + simulator.Path, func() { proxy.Close(); pool.CloseIdleConnections() }, nil
}

// nameRequest adds the subject to a path that lacks it, because calls that run in parallel have no fixed order.
func (s *scenario) nameRequest(request *http.Request) (string, error) {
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
	return strings.TrimSpace(strings.Replace(s.normalize(name), "/namespaces/{namespace}", "", 1)), nil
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
