package metal

import (
	"context"
	"errors"
	"net"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
)

// shootsToOpen lets the trouble of a single shoot pass without consequences for others.
const shootsToOpen = 2

// breaker keeps a metal-api that hangs from occupying all of a controller's workers, which the shoots of other
// endpoints share. Once calls of one kind have timed out for several shoots, only two are let through at a time, until
// one is answered.
type breaker struct {
	mutex sync.Mutex
	// routes has an entry only while the last call timed out.
	routes map[route]*hang
}

// route includes the operation, since metal-api can hang on one backend and answer from the others.
type route struct {
	endpoint, operation string
}

type hang struct {
	// shoots have had a timeout. They take turns apart from the others, whose calls may well be answered.
	shoots                     sets.Set[string]
	retryWaiting, otherWaiting bool
}

// admit returns nil if the call must not be made. Otherwise the caller reports its outcome.
func (b *breaker) admit(r route, shoot string) (report func(error)) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	waiting := new(bool)
	if state := b.routes[r]; state != nil && state.shoots.Len() >= shootsToOpen {
		if waiting = &state.otherWaiting; state.shoots.Has(shoot) {
			waiting = &state.retryWaiting
		}
	}
	if *waiting {
		return nil
	}
	*waiting = true
	return func(err error) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		*waiting = false
		b.record(r, shoot, err)
	}
}

func (b *breaker) record(r route, shoot string, err error) {
	switch failure, isOfNetwork := errors.AsType[net.Error](err); {
	case isOfNetwork && failure.Timeout():
		if b.routes[r] == nil {
			b.routes[r] = &hang{shoots: sets.New[string]()}
		}
		b.routes[r].shoots.Insert(shoot)
	case !errors.Is(err, context.Canceled):
		delete(b.routes, r)
	}
}
