package auditforwarder

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	// maxPendingAcks is how many requests may wait for Splunk's confirmation. Splunk's own default is a million.
	maxPendingAcks = 50_000
	// maxKeptBytes bounds the copies that are kept to be sent again.
	maxKeptBytes = 8 << 20
)

// splunkRequest is one post of events.
type splunkRequest struct {
	// body is nil in a pending request that will not be sent again.
	body   net.Buffers
	events int
	sent   time.Time
	resent bool
}

// pendingAcks holds the requests that Splunk has taken, and has yet to confirm.
type pendingAcks struct {
	mutex sync.Mutex
	byID  map[int64]splunkRequest
	// overdue are those that Splunk will not confirm any more.
	overdue   []splunkRequest
	keptBytes int
}

func (p *pendingAcks) checkRoom() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.byID)+len(p.overdue) >= maxPendingAcks {
		return fmt.Errorf("%d requests wait for Splunk's acknowledgment", maxPendingAcks)
	}
	return nil
}

// add keeps a copy of the body if there is room. The original would keep its whole batch in memory.
func (p *pendingAcks) add(id int64, request splunkRequest) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if size := sizeOf(request.body); request.resent || p.keptBytes+size > maxKeptBytes {
		request.body = nil
	} else {
		request.body, p.keptBytes = net.Buffers{bytes.Join(request.body, nil)}, p.keptBytes+size
	}
	// An indexer that has restarted counts from zero again.
	if earlier, ok := p.byID[id]; ok {
		p.overdue = append(p.overdue, earlier)
	}
	request.sent = time.Now()
	p.byID[id] = request
}

func (p *pendingAcks) ids() []int64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Sorted(maps.Keys(p.byID))
}

// confirm forgets the requests that are indexed, and returns the number of their events.
func (p *pendingAcks) confirm(indexed map[int64]bool) (events int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for id, isIndexed := range indexed {
		if request := p.byID[id]; isIndexed {
			events, p.keptBytes = events+request.events, p.keptBytes-sizeOf(request.body)
			delete(p.byID, id)
		}
	}
	return events
}

// expire gives up waiting for the requests that were sent before the time. It forgets the overdue ones that cannot be
// sent again, and returns the number of their events.
func (p *pendingAcks) expire(before time.Time) (unconfirmed int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for id, request := range p.byID {
		if request.sent.Before(before) {
			p.overdue = append(p.overdue, request)
			delete(p.byID, id)
		}
	}
	p.overdue = slices.DeleteFunc(p.overdue, func(request splunkRequest) bool {
		if request.body == nil {
			unconfirmed += request.events
		}
		return request.body == nil
	})
	return unconfirmed
}

// nextOverdue returns the first overdue request, if that can be sent again. It stays the first until dropOverdue.
func (p *pendingAcks) nextOverdue() (splunkRequest, bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.overdue) == 0 {
		return splunkRequest{}, false
	}
	return p.overdue[0], p.overdue[0].body != nil
}

func (p *pendingAcks) dropOverdue() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.keptBytes -= sizeOf(p.overdue[0].body)
	p.overdue = slices.Delete(p.overdue, 0, 1)
}

// events returns how many events are not confirmed.
func (p *pendingAcks) events() (events int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, request := range slices.AppendSeq(slices.Clone(p.overdue), maps.Values(p.byID)) {
		events += request.events
	}
	return events
}
