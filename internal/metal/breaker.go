package metal

import (
	"context"
	"errors"
	"net"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
)

// shootsToOpen is the number of shoots whose calls must time out. One shoot's timeouts do not limit the others.
const shootsToOpen = 2

// breaker keeps a hanging metal-api from blocking all goroutines of a controller, which also serve the shoots of other
// endpoints. Once one operation has timed out for several shoots, at most two such calls run at a time, until one is answered.
type breaker struct {
	mutex sync.Mutex
	// routes has an entry only while the last call timed out.
	routes map[route]*timeouts
}

// route includes the operation, since metal-api can hang on one backend and answer from the others.
type route struct {
	endpoint, operation string
}

type timeouts struct {
	// shoots have had a timeout. They share one slot. All other shoots share the second, since their calls may succeed.
	shoots                       sets.Set[string]
	retryInFlight, otherInFlight bool
}

// admit returns nil if the call must not be made. Otherwise the caller reports its outcome.
func (b *breaker) admit(r route, shoot string) (report func(error)) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	inFlight := new(bool)
	if state := b.routes[r]; state != nil && state.shoots.Len() >= shootsToOpen {
		if inFlight = &state.otherInFlight; state.shoots.Has(shoot) {
			inFlight = &state.retryInFlight
		}
	}
	if *inFlight {
		return nil
	}
	*inFlight = true
	return func(err error) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		*inFlight = false
		b.record(r, shoot, err)
	}
}

func (b *breaker) record(r route, shoot string, err error) {
	switch failure, isNetError := errors.AsType[net.Error](err); {
	case isNetError && failure.Timeout():
		if b.routes[r] == nil {
			b.routes[r] = &timeouts{shoots: sets.New[string]()}
		}
		b.routes[r].shoots.Insert(shoot)
	case !errors.Is(err, context.Canceled):
		delete(b.routes, r)
	}
}
