package malformed_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const casesPerSite = 25

func TestMalformed(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Malformed configurations")
}

var oddValues = []string{
	`null`, `""`, `" "`, `"a b"`, `"%zz"`, `"[::1"`, `"http://"`, `"::1"`, `"10.0.0.0/33"`, `"-"`, `"x-"`, `"-1h"`, `"\u0000\n"`, `"ü"`, `"baseline"`,
	`0`, `-1`, `24.4`, `65536`, `4294967296`, `1e30`, `"1e2000000000"`, `"1e-2000000000"`, `true`, `[]`, `[null]`, `[[]]`, `[""]`, `[{}]`, `{}`, `{"": null}`, `{"kind": 1}`,
	`"` + strings.Repeat("x", 300) + `"`, strings.Repeat("[", 50) + strings.Repeat("]", 50),
}

// damage replaces, removes, repeats or renames one random part of a JSON value.
func damage(random *rand.Rand, value json.RawMessage) json.RawMessage {
	var (
		fields map[string]json.RawMessage
		items  []json.RawMessage
	)
	switch action := random.IntN(16); {
	case action > 0 && json.Unmarshal(value, &fields) == nil && len(fields) > 0:
		names := slices.Sorted(maps.Keys(fields))
		name := names[random.IntN(len(names))]
		switch action {
		case 1:
			delete(fields, name)
		case 2:
			fields[strings.ToUpper(name)] = fields[name]
		default:
			fields[name] = damage(random, fields[name])
		}
		return must(json.Marshal(fields))
	case action > 2 && json.Unmarshal(value, &items) == nil && len(items) > 0:
		if i := random.IntN(len(items)); action < 6 {
			items = append(items, items[i])
		} else {
			items[i] = damage(random, items[i])
		}
		return must(json.Marshal(items))
	default:
		return json.RawMessage(oddValues[random.IntN(len(oddValues))])
	}
}

var _ = Describe("A provider configuration", func() {
	for _, at := range sites {
		It(fmt.Sprintf("at %s is accepted everywhere while it is valid", at.pointer), func() {
			l := landscapeWith(at, at.valid)
			Expect(l.throughAdmission(Default)).To(BeTrue())
			Expect(l.throughValidate(Default)).To(BeTrue())
			Expect(l.throughSeedWebhook(Default, at.valid)).To(BeTrue())
		})

		It(fmt.Sprintf("at %s causes no panic however it is damaged, and is defaulted only once", at.pointer), func() {
			random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
			for range casesPerSite {
				config := json.RawMessage(at.valid)
				for range 1 + random.IntN(3) {
					config = damage(random, config)
				}
				GinkgoWriter.Println(string(config))
				l := landscapeWith(at, config)
				admitted, valid, usable := l.throughAdmission(Default), l.throughValidate(Default), l.throughSeedWebhook(Default, nil)
				l.throughSeedWebhook(Default, config)

				Expect(valid).To(Equal(admitted), "validate and admission disagree")
				// A damaged profile has a verdict of its own.
				if admitted && at.pointer != profileConfig {
					Expect(usable).To(BeTrue(), "the seed's webhook refuses what admission accepts")
				}
			}
		})
	}
})
