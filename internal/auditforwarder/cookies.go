package auditforwarder

import (
	"net/http"
	"slices"
	"sync"
)

const maxCookies = 8

// stickyCookies keep a load balancer on one indexer, which alone knows the channel's acknowledgments. Go's cookie jar
// would let a tenant's receiver fill the forwarder's memory.
type stickyCookies struct {
	mutex  sync.Mutex
	newest []*http.Cookie
}

func (s *stickyCookies) set(cookies []*http.Cookie) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, cookie := range cookies {
		s.newest = append(slices.DeleteFunc(s.newest, func(kept *http.Cookie) bool { return kept.Name == cookie.Name }), cookie)
	}
	s.newest = slices.Delete(s.newest, 0, max(0, len(s.newest)-maxCookies))
}

func (s *stickyCookies) all() []*http.Cookie {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.newest)
}
