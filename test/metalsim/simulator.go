// Package metalsim simulates metal-api, the REST API of metal-stack, on a loopback port.
//
// The simulator keeps state and reproduces the server's awkward sides on purpose: errors are JSON inside a JSON
// string, no allocation is idempotent, lists come in random order, and a freed machine's IPs linger for a while.
// A test stocks it (AddPartition, AddMachines, ...), points the code under test at URL, disturbs it with Inject,
// and checks the outcome with Networks, IPs, Machines and Calls. All methods are safe for concurrent use.
package metalsim

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	metalgo "github.com/metal-stack/metal-go"
)

const (
	defaultBasePath         = "/metal"
	defaultIPReleaseDelay   = 200 * time.Millisecond
	defaultProvisioningTime = 200 * time.Millisecond
)

// Options configure a Simulator. The zero value is ready to use.
type Options struct {
	// Seed is the random seed. It decides the generated ids and the order of prefixes, tags and lists.
	Seed int64
	// BasePath precedes /v1 in every path. It defaults to /metal; "/" means none.
	BasePath string
	// IPReleaseDelay is how long the IPs of a freed machine linger. It defaults to 200 ms.
	IPReleaseDelay time.Duration
	// AllocationTime passes between the choice of a machine and the writing of its allocation and tags, which the reply
	// waits for. By default the two are one step.
	AllocationTime time.Duration
	// ProvisioningTime is how long a machine takes from allocation to "Phoned Home". It defaults to 200 ms.
	ProvisioningTime time.Duration
	// ReclaimTime is how long a freed machine is being wiped. Meanwhile it has no allocation, yet counts neither as free
	// nor as waiting. By default it can be allocated again at once.
	ReclaimTime time.Duration
	// BootTime is how long a restart takes until "Phoned Home". It defaults to a second.
	BootTime time.Duration
}

// Simulator is a running metal-api.
type Simulator struct {
	url    string
	client metalgo.Client

	server  *http.Server
	cancel  context.CancelFunc
	running sync.WaitGroup

	credentials credentials
	faults      faults
	calls       callLog

	mutex sync.Mutex
	state *state
}

// Start serves an empty simulator on a free loopback port until Close is called.
func Start(options Options) (*Simulator, error) {
	options.IPReleaseDelay = cmp.Or(options.IPReleaseDelay, defaultIPReleaseDelay)
	options.ProvisioningTime = cmp.Or(options.ProvisioningTime, defaultProvisioningTime)
	base := url.URL{Path: path.Join("/", cmp.Or(options.BasePath, defaultBasePath))}
	basePath := strings.TrimSuffix(base.EscapedPath(), "/")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening for the metal-api simulator: %w", err)
	}
	s := &Simulator{url: "http://" + listener.Addr().String() + basePath, state: newState(options)}

	key := rand.Text()
	s.AddHMACKey(AuthTypeAdmin, key)
	if s.client, err = metalgo.NewClient(s.url, metalgo.HMACAuth(key, AuthTypeAdmin)); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("creating the client of the metal-api simulator: %w", err)
	}

	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.server = &http.Server{
		Handler:           s.routes(basePath),
		ReadHeaderTimeout: time.Minute,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	// Serve only returns once Close has closed the listener.
	s.running.Go(func() { _ = s.server.Serve(listener) })
	return s, nil
}

// URL returns the endpoint for clients, base path included.
func (s *Simulator) URL() string {
	return s.url
}

// Client returns an admin client with a key of its own. Its calls are counted and hit by faults like any other.
func (s *Simulator) Client() metalgo.Client {
	return s.client
}

// Close stops serving, ends hanging requests and drops pending background jobs and late calls. It may be called
// again, and the state can still be inspected afterwards.
func (s *Simulator) Close() {
	// The only possible error is that of closing a listener that is closed already.
	_ = s.server.Close()
	s.cancel()
	s.running.Wait()

	st, unlock := s.lock()
	defer unlock()
	st.jobs, st.late = nil, nil
}

// lock gives exclusive access to the state, after bringing it up to the present.
func (s *Simulator) lock() (st *state, unlock func()) {
	s.mutex.Lock()
	s.state.runDueJobs()
	s.state.runReleasedCalls()
	return s.state, s.mutex.Unlock
}
