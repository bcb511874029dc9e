package faults_test

import (
	"math/rand/v2"
	"slices"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/lists"
)

const (
	// readShare fails one in four of a step's different reads from the seed. Four scenarios in a row thus fail each of them.
	readShare = 4
	// maxFurtherCalls limits the calls that fail in a step, beside its reads from the seed and its one change.
	maxFurtherCalls = 3
	// repeatOdds lets one fault in three occur again when its request is repeated.
	repeatOdds = 3
)

// randomPlan gives every step several faults. The plan depends only on the random seed and on the calls of the clean run.
func randomPlan(randomSeed uint64, clean map[stepName]outcome) plan {
	random, faults := rand.New(rand.NewPCG(randomSeed, 0)), plan{}
	for _, step := range lifecycle() {
		calls := sortedCalls(clean[step.name].calls)
		for _, c := range slices.Concat(pickReads(randomSeed, random, calls), pickOthers(random, calls)) {
			// Of two faults for the same call, only the first is injected.
			f := fault{step: step.name, call: c, effect: pick(random, c.effects())}
			faults[step.name] = append(faults[step.name], f)
			if random.IntN(repeatOdds) == 0 {
				f.call.nth++
				faults[step.name] = append(faults[step.name], f)
			}
		}
	}
	return faults
}

// pickReads picks distinct requests, and fails the first call of each and a random one. Picking among all calls
// would mostly hit the polls of a wait, and rarely a read that decides something.
func pickReads(randomSeed uint64, random *rand.Rand, calls []call) (picked []call) {
	reads := lists.Where(calls, call.readsSeed)
	firsts := lists.Where(reads, func(c call) bool { return c.nth == 1 })
	for i, first := range firsts {
		if (randomSeed+uint64(i))%uint64(min(readShare, len(firsts))) == 0 {
			picked = append(picked, first, pick(random, lists.Where(reads, func(c call) bool { return c.request == first.request })))
		}
	}
	return picked
}

// pickOthers takes a change and some further calls. About half of those go to metal-api, if the step calls it.
func pickOthers(random *rand.Rand, calls []call) []call {
	others := slices.DeleteFunc(slices.Clone(calls), call.readsSeed)
	kinds := [][]call{lists.Where(others, func(c call) bool { return c.changes })}
	for range 1 + random.IntN(maxFurtherCalls) {
		kinds = append(kinds, pick(random, [][]call{others, lists.Where(others, func(c call) bool { return c.target == toMetal })}))
	}
	var picked []call
	for _, kind := range kinds {
		if len(kind) > 0 {
			picked = append(picked, pick(random, kind))
		}
	}
	return picked
}

func pick[T any](random *rand.Rand, items []T) T {
	return items[random.IntN(len(items))]
}
