package faults_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
)

// readCache spares the API server the fakes' and the checks' repeated reads, which would be most of its work. It
// is never stale, because every write to its shoot's objects passes through it. The product's reads are not cached.
type readCache struct {
	mutex sync.Mutex
	// replies holds the replies by resource and URL.
	replies map[string]map[string]cachedReply
}

type cachedReply struct {
	status int
	header http.Header
	body   []byte
}

// resourceOf returns "secrets" for /api/v1/namespaces/a/secrets/b, and likewise for other groups and scopes.
func resourceOf(urlPath string) string {
	path := strings.Split(strings.Replace(urlPath, "/api/", "/apis/core/", 1), "/")[4:]
	if path[0] == "namespaces" && len(path) > 2 {
		return path[2]
	}
	return path[0]
}

func (c *readCache) write(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	defer func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		delete(c.replies, resourceOf(request.URL.Path))
	}()
	return next.RoundTrip(request)
}

func (c *readCache) read(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	resource, url := resourceOf(request.URL.Path), request.URL.String()
	cached, ok := c.replies[resource][url]
	if !ok {
		response, err := next.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotFound {
			return response, err
		}
		body, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			return nil, err
		}
		cached = cachedReply{status: response.StatusCode, header: response.Header, body: body}
		if c.replies[resource] == nil {
			c.replies[resource] = map[string]cachedReply{}
		}
		c.replies[resource][url] = cached
	}
	return &http.Response{StatusCode: cached.status, Header: cached.header, Body: io.NopCloser(bytes.NewReader(cached.body))}, nil
}
