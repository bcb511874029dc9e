package machinedriver

import (
	"cmp"
	"context"
	"sync"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// defaultTurnLimit exceeds the ten seconds for which metal-api may wait for its own lock, and is half of a call's timeout.
	defaultTurnLimit = 15 * time.Second
	// turnsToWait bounds the time in a queue, which blocks one of machine-controller-manager's workers.
	turnsToWait = 8
)

// queue lets the Machines of one size ask for servers one after the other. metal-api chooses a rack by the servers whose
// allocation is complete, so parallel requests would all choose among the same racks.
type queue struct {
	// turn is full while a Machine has its turn. Go serves the blocked senders in their order.
	turn chan struct{}

	mutex   sync.Mutex
	refusal error
	refused time.Time
}

// queues has a queue for each size. All of a shoot's classes have the same project and partition.
type queues struct{ bySize sync.Map }

func (q *queues) of(class *class) *queue {
	found, _ := q.bySize.LoadOrStore(class.spec.Size, &queue{turn: make(chan struct{}, 1)})
	return found.(*queue)
}

// enter waits for a turn, and returns nil if none comes. A turn ends by itself after the limit, so that a call that hangs
// does not stop the queue.
func (q *queue) enter(ctx context.Context, limit time.Duration) (end func(), waited bool) {
	select {
	case q.turn <- struct{}{}:
	default:
		waited = true
		ctx, cancel := context.WithTimeout(ctx, turnsToWait*limit)
		defer cancel()
		select {
		case q.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, waited
		}
	}
	pass := sync.OnceFunc(func() { <-q.turn })
	timer := time.AfterFunc(limit, pass)
	return func() {
		timer.Stop()
		pass()
	}, waited
}

func (q *queue) noteRefusal(refusal error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.refusal, q.refused = refusal, time.Now()
}

func (q *queue) refusalWithin(period time.Duration) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if time.Since(q.refused) >= period {
		return nil
	}
	return q.refusal
}

// awaitTurn returns the Machine as it is when its turn comes, and the function that ends the turn. If metal-api has just
// refused another Machine, this one gets the same answer without a call: each refusal takes the lock of the whole partition.
func (d *Driver) awaitTurn(ctx context.Context, class *class, machine *machinev1alpha1.Machine) (_ *machinev1alpha1.Machine, endTurn func(), err error) {
	q := d.queues.of(class)
	end, waited := q.enter(ctx, cmp.Or(d.options.TurnLimit, defaultTurnLimit))
	refusal := q.refusalWithin(d.options.RefusalLifetime)
	if end == nil {
		end, refusal = func() {}, withCode(codes.Unavailable, "waiting for other allocations of size "+class.spec.Size+", which metal-api is slow to answer")
	}
	if waited {
		machine, err = d.stillWanted(ctx, machine)
	}
	if err == nil && refusal == nil {
		return machine, end, nil
	}
	end()
	if err == nil {
		// machine-controller-manager fails a Machine whose creation timeout has passed when it gets an error.
		err = cmp.Or(d.ensureJoinTime(ctx, machine, class.userData), refusal)
	}
	return nil, nil, err
}

// stillWanted reads a Machine again. A server that is allocated for a deleted one would be out of use until it is wiped.
func (d *Driver) stillWanted(ctx context.Context, machine *machinev1alpha1.Machine) (*machinev1alpha1.Machine, error) {
	current := &machinev1alpha1.Machine{}
	if err := d.seed.Get(ctx, client.ObjectKeyFromObject(machine), current); err != nil {
		return nil, failure("reading Machine "+machine.Name, err)
	}
	if current.DeletionTimestamp != nil {
		return nil, withCode(codes.Aborted, "allocating no server for "+machine.Name+", which is being deleted")
	}
	return current, nil
}
