package metalsim

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/go-openapi/strfmt"
	"github.com/google/uuid"
)

const (
	firstVRF = 100
	// firstASN starts the private 32-bit range.
	firstASN = 4_200_000_000
)

// state is the server's database. The Simulator's mutex guards it.
type state struct {
	options Options
	started strfmt.DateTime
	health  Health

	partitions   map[string]Partition
	projects     map[string]Project
	sizes        map[string]Size
	images       map[string]image
	layouts      map[string][]Disk
	reservations map[reservationKey]int

	// hardware and sites keep the last description of each size and partition, also after its removal.
	hardware map[string]Size
	sites    map[string]Partition
	// disks has the machines whose disks differ from their size's.
	disks map[string][]Disk

	networks map[string]*network
	ips      map[netip.Addr]*ipAddress
	machines map[string]*machine

	nextVRF int64
	nextASN int64
	jobs    []job
	late    []lateCall

	// Ids have a source of their own, so that they do not depend on how many lists were shuffled before.
	ids   *rand.ChaCha8
	order *rand.Rand
}

func newState(options Options) *state {
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], uint64(options.Seed))
	return &state{
		options:      options,
		started:      now(),
		health:       Healthy,
		partitions:   map[string]Partition{},
		projects:     map[string]Project{},
		sizes:        map[string]Size{},
		images:       map[string]image{},
		layouts:      map[string][]Disk{defaultLayout: nil},
		disks:        map[string][]Disk{},
		reservations: map[reservationKey]int{},
		hardware:     map[string]Size{},
		sites:        map[string]Partition{},
		networks:     map[string]*network{},
		ips:          map[netip.Addr]*ipAddress{},
		machines:     map[string]*machine{},
		nextVRF:      firstVRF,
		nextASN:      firstASN,
		ids:          rand.NewChaCha8(seed),
		order:        rand.New(rand.NewPCG(uint64(options.Seed), 0)),
	}
}

func (st *state) newID() string {
	// ChaCha8 never fails to read.
	return uuid.Must(uuid.NewRandomFromReader(st.ids)).String()
}

func (st *state) newVRF() int64 {
	st.nextVRF++
	return st.nextVRF - 1
}

func (st *state) newASN() int64 {
	st.nextASN++
	return st.nextASN - 1
}

func now() strfmt.DateTime {
	return strfmt.DateTime(time.Now().UTC())
}

// shuffled returns a copy in random order. The copy is never nil, so that it is encoded as [].
func shuffled[T any](st *state, items []T) []T {
	result := listOf(items)
	st.order.Shuffle(len(result), func(i, j int) { result[i], result[j] = result[j], result[i] })
	return result
}

// listOf returns a copy that is never nil, so that it is encoded as [].
func listOf[T any](items []T) []T {
	return append([]T{}, items...)
}

// sortedByID returns a table's entries in a fixed order; Go's map order would defeat the random seed.
func sortedByID[T any](table map[string]T) []T {
	return convert(slices.Sorted(maps.Keys(table)), func(id string) T { return table[id] })
}

func convert[From, To any](items []From, to func(From) To) []To {
	result := make([]To, 0, len(items))
	for _, item := range items {
		result = append(result, to(item))
	}
	return result
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(listOf(items), func(item T) bool { return !keep(item) })
}

// matches is the rule for a single field of a search: one that is left empty accepts everything.
func matches[T comparable](wanted, actual T) bool {
	var unset T
	return wanted == unset || wanted == actual
}

// containsAll is the rule for a list field of a search.
func containsAll[T comparable](actual, wanted []T) bool {
	return !slices.ContainsFunc(wanted, func(item T) bool { return !slices.Contains(actual, item) })
}

// valueOf reads a required field of a request, which a client may have left out nonetheless.
func valueOf[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}
