package metalsim

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/metal-stack/security"
)

// The HMAC types that metal-api knows.
const (
	AuthTypeView  = "Metal-View"
	AuthTypeEdit  = "Metal-Edit"
	AuthTypeAdmin = "Metal-Admin"
)

// Role is what a caller may do. Each role includes those before it.
type Role int

const (
	// anonymous is no role but the lack of accepted credentials; it is enough for health and version only.
	anonymous Role = iota - 1
	// RoleNone may read images, sizes and partitions.
	RoleNone
	// RoleView may read everything.
	RoleView
	// RoleEdit may also allocate, free, and update IPs.
	RoleEdit
	// RoleAdmin may also update machines.
	RoleAdmin
)

// providerTenant owns the installation, and with it all projects.
const providerTenant = "metalsim"

// AddHMACKey accepts the key for the type, beside those added before. As on the real server, a type other than
// AuthTypeView, AuthTypeEdit and AuthTypeAdmin is never accepted.
func (s *Simulator) AddHMACKey(authType, key string) {
	s.credentials.mutex.Lock()
	defer s.credentials.mutex.Unlock()
	if entry := (hmacKey{authType, key}); !slices.Contains(s.credentials.keys, entry) {
		s.credentials.keys = append(s.credentials.keys, entry)
	}
}

// RemoveHMACKey stops accepting the key for the type.
func (s *Simulator) RemoveHMACKey(authType, key string) {
	s.credentials.mutex.Lock()
	defer s.credentials.mutex.Unlock()
	s.credentials.keys = filter(s.credentials.keys, func(entry hmacKey) bool { return entry != hmacKey{authType, key} })
}

// AddToken accepts the bearer token with the role. A token is any string; it is not parsed as a JWT.
func (s *Simulator) AddToken(token string, role Role) {
	s.credentials.setToken(token, caller{role: role, tenant: providerTenant})
}

// AddForeignToken makes the bearer token a valid one of another tenant, whom metal-api turns away.
func (s *Simulator) AddForeignToken(token, tenant string) {
	s.credentials.setToken(token, caller{role: anonymous, tenant: tenant})
}

// RemoveToken stops accepting the bearer token.
func (s *Simulator) RemoveToken(token string) {
	s.credentials.mutex.Lock()
	defer s.credentials.mutex.Unlock()
	delete(s.credentials.tokens, token)
}

type credentials struct {
	mutex  sync.Mutex
	keys   []hmacKey
	tokens map[string]caller
}

type hmacKey struct{ authType, key string }

type caller struct {
	role   Role
	tenant string
}

func (c *credentials) setToken(token string, owner caller) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.tokens == nil {
		c.tokens = map[string]caller{}
	}
	c.tokens[token] = owner
}

// refusal returns the 403 for the request, if it is refused.
func (c *credentials) refusal(request *http.Request, needed Role) (_ reply, refused bool) {
	who, err := c.authenticate(request)
	switch {
	case err != nil:
		return errorReply(withStatus(http.StatusForbidden, err)), true
	case who.role >= needed:
		return reply{}, false
	case who.role == anonymous:
		// The real server's tenant filter writes a bare string, not the usual envelope.
		return jsonReply(http.StatusForbidden, fmt.Sprintf("tenant %s not allowed", who.tenant)), true
	default:
		return errorReply(failure(http.StatusForbidden, "you are not member in one of %v", groupsWith(needed))), true
	}
}

func groupsWith(role Role) []string {
	return []string{"maas-all-all-view", "maas-all-all-edit", "maas-all-all-admin"}[role-RoleView:]
}

func (c *credentials) authenticate(request *http.Request) (caller, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	switch scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " "); scheme {
	case AuthTypeView:
		return caller{role: RoleView}, c.verifyHMAC(request, scheme, 30*time.Second)
	case AuthTypeEdit:
		return caller{role: RoleEdit}, c.verifyHMAC(request, scheme, 30*time.Second)
	case AuthTypeAdmin:
		return caller{role: RoleAdmin}, c.verifyHMAC(request, scheme, 90*time.Second)
	case "Bearer":
		owner, known := c.tokens[token]
		if !known {
			return caller{}, errors.New("invalid token")
		}
		return owner, nil
	default:
		return caller{role: anonymous}, nil
	}
}

func (c *credentials) verifyHMAC(request *http.Request, authType string, maxAge time.Duration) error {
	var err error = &security.WrongHMAC{}
	for _, entry := range c.keys {
		if entry.authType != authType {
			continue
		}
		verifier := security.NewHMACAuth(authType, []byte(entry.key), security.WithLifetime(maxAge))
		if _, err = verifier.User(request); err == nil {
			return nil
		}
	}
	return err
}
