// Package metal is the extension's only way to metal-api, and keeps metal-go's types to itself.
//
// metal-api drops empty filters and then answers for every project, so each search here refuses an empty one. Only Holdings
// asks for every project on purpose.
package metal

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-openapi/runtime"
	httptransport "github.com/go-openapi/runtime/client"
	"github.com/go-openapi/strfmt"
	"github.com/metal-stack/metal-go/api/client"
	"github.com/metal-stack/security"
	"k8s.io/utils/keymutex"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/httpurl"
)

const (
	// DefaultTimeout bounds one call to metal-api.
	DefaultTimeout = 30 * time.Second

	hmacAuthType        = "Metal-Admin"
	idleConnectionsKept = 32
	ipLockCount         = 64
)

// Connector makes clients that share one pool of connections.
type Connector struct {
	pool    http.RoundTripper
	timeout time.Duration
	metrics *metrics
	breaker *breaker
	ipLocks keymutex.KeyMutex
	shoot   string
}

// NewConnector returns a Connector whose clients give up on a call after the timeout.
func NewConnector(timeout time.Duration) *Connector {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = idleConnectionsKept
	pool.TLSHandshakeTimeout = timeout / 3
	return &Connector{
		pool:    pool,
		timeout: timeout,
		metrics: newMetrics(),
		breaker: &breaker{routes: map[route]*timeouts{}},
		ipLocks: keymutex.NewHashed(ipLockCount),
	}
}

// For returns a Connector whose timeouts the circuit breaker attributes to the shoot.
func (c *Connector) For(shoot string) *Connector {
	own := *c
	own.shoot = shoot
	return &own
}

// WithTimeout returns a Connector for calls that are worth only a short wait. It has a circuit breaker of its own, so that a
// metal-api which is merely slow does not limit the other calls.
func (c *Connector) WithTimeout(timeout time.Duration) *Connector {
	own := *c
	own.timeout, own.breaker = timeout, &breaker{routes: map[route]*timeouts{}}
	return &own
}

// Client talks to one metal-api with one set of credentials. It is cheap to make.
type Client struct {
	api     *client.MetalAPI
	ipLocks keymutex.KeyMutex
}

// Connect returns a client for the metal-api at the endpoint, using the credentials in a secret's data.
func (c *Connector) Connect(endpoint string, secretData map[string][]byte) (*Client, error) {
	credentials, err := ReadCredentials(secretData)
	if err != nil {
		return nil, err
	}
	return c.ConnectWith(endpoint, credentials)
}

// ConnectWith is Connect for credentials that come from no secret.
func (c *Connector) ConnectWith(endpoint string, credentials Credentials) (*Client, error) {
	address, ok := httpurl.Parse(strings.TrimSpace(endpoint))
	if !ok {
		// The part before an @ may be a password.
		endpoint = endpoint[strings.LastIndex(endpoint, "@")+1:]
		return nil, errorcode.Configurationf("the metal-api endpoint %q must have the form http(s)://host[:port][/base-path]", endpoint)
	}

	openAPI := httptransport.New(address.Host, address.Path, []string{address.Scheme})
	// A DEBUG variable in the environment would otherwise log every request with its credentials.
	openAPI.Debug = false
	openAPI.DefaultAuthentication = authenticate(credentials)
	return &Client{ipLocks: c.ipLocks, api: client.New(&transport{
		Connector:    c,
		openAPI:      openAPI,
		endpoint:     address.Host + address.Path,
		installation: InstallationLabel(endpoint),
		token:        credentials.Token,
		paddedHMAC:   credentials.HMAC != strings.TrimSpace(credentials.HMAC),
	}, strfmt.Default)}, nil
}

func authenticate(credentials Credentials) runtime.ClientAuthInfoWriter {
	if credentials.HMAC == "" {
		return httptransport.BearerToken(credentials.Token)
	}
	signer := security.NewHMACAuth(cmp.Or(credentials.HMACType, hmacAuthType), []byte(credentials.HMAC))
	return runtime.ClientAuthInfoWriterFunc(func(request runtime.ClientRequest, _ strfmt.Registry) error {
		signer.AddAuthToClientRequest(request, time.Now())
		return nil
	})
}

// requireNonEmpty refuses an empty argument, which would widen a search or change a request's route.
func requireNonEmpty(what string, arguments ...string) error {
	if slices.Contains(arguments, "") {
		return errorcode.Configurationf("refusing to call metal-api with an empty %s", what)
	}
	return nil
}

// convertAll converts every entity of a reply.
func convertAll[Model, Entity any](models []*Model, convert func(*Model) (Entity, error)) ([]Entity, error) {
	entities := make([]Entity, 0, len(models))
	for _, model := range models {
		entity, err := convert(model)
		if err != nil {
			return nil, err
		}
		entities = append(entities, entity)
	}
	return entities, nil
}
