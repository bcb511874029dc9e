// Package leaks searches text, files and whole clusters for secret values, also in encoded and compressed forms.
package leaks

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
)

// maxLayers is how many encodings may lie around a value. A file in user data in a Secret in a ManagedResource has five.
const maxLayers = 6

var (
	// A shorter run of base64 cannot hold a value of 16 bytes.
	base64Run     = regexp.MustCompile(`[A-Za-z0-9+/_-]{22,}`)
	percentEscape = regexp.MustCompile(`(%[0-9A-Fa-f]{2})+`)
	fromURLBase64 = strings.NewReplacer("-", "+", "_", "/")
)

// Values are what to search for. Each has 16 bytes or more.
type Values []string

// In reports whether data holds one of the values, as it is or below layers of base64, percent escapes, gzip and brotli.
func (v Values) In(data []byte) bool {
	return v.below(data, maxLayers)
}

func (v Values) below(data []byte, layers int) bool {
	if slices.ContainsFunc(v, func(value string) bool { return bytes.Contains(data, []byte(value)) }) {
		return true
	}
	return layers > 0 && slices.ContainsFunc(decodings(data), func(decoded []byte) bool { return v.below(decoded, layers-1) })
}

// decodings removes one layer in each way that may fit. It ignores errors, since what precedes one is worth a search too.
func decodings(data []byte) (decoded [][]byte) {
	if reader, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		plain, _ := io.ReadAll(reader)
		return [][]byte{plain}
	}
	if utf8.Valid(data) && percentEscape.Match(data) {
		decoded = append(decoded, percentEscape.ReplaceAllFunc(data, func(escapes []byte) []byte {
			plain, _ := url.PathUnescape(string(escapes))
			return []byte(plain)
		}))
	}
	for _, span := range base64Run.FindAllIndex(data, -1) {
		run := fromURLBase64.Replace(string(data[span[0]:span[1]]))
		// A run may begin with letters that are no part of the encoded text, such as the n of an escaped line break.
		for offset := range 4 {
			plain, _ := base64.RawStdEncoding.DecodeString(run[offset:])
			decoded = append(decoded, plain)
		}
		// Brotli has no header and is slow to refuse other data, so it is tried only on the keys that Gardener names for it.
		if bytes.HasSuffix(bytes.TrimRight(data[:span[0]], `": `), []byte(".br")) {
			plain, _ := io.ReadAll(brotli.NewReader(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(run))))
			decoded = append(decoded, plain)
		}
	}
	return decoded
}
