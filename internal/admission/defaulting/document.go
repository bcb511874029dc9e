package defaulting

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime"
)

// valueAt returns the JSON at a dotted path of a provider configuration, or nil if it is absent, null or an empty
// string. The error means that the path leads through something other than an object.
func valueAt(config *runtime.RawExtension, path string) (json.RawMessage, error) {
	value := rawOf(config)
	for name := range strings.SplitSeq(path, ".") {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(value, &fields); len(value) > 0 && err != nil {
			return nil, err
		}
		value = fields[name]
	}
	if string(value) == "null" || string(value) == `""` {
		return nil, nil
	}
	return value, nil
}

// withDefault sets the value at a dotted path unless there is one. It leaves a malformed configuration to validation.
//
// It patches the JSON, because a Go type would drop unknown fields and add omitted ones. The library is the one with
// which the API server applies our patch, so the keys get the same order, which Gardener takes for part of the spec.
func withDefault(config *runtime.RawExtension, path string, value json.RawMessage) *runtime.RawExtension {
	if given, err := valueAt(config, path); value == nil || given != nil || err != nil {
		return config
	}
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		value = fmt.Appendf(nil, "{%q:%s}", name, value)
	}
	// The merge fails only for an absent or null configuration, where the patch is the whole result.
	if merged, err := jsonpatch.MergePatch(rawOf(config), value); err == nil {
		value = merged
	}
	return &runtime.RawExtension{Raw: value}
}

func rawOf(config *runtime.RawExtension) json.RawMessage {
	if config == nil {
		return nil
	}
	return config.Raw
}

func encode[T bool | int32 | string | []string](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // These types always have a JSON form.
	return encoded
}
