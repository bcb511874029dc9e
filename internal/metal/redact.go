package metal

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

const (
	maxEventLength = 200
	maxWordLength  = 40
	// minSecretLength keeps the common words readable that the user data has too.
	minSecretLength = 12
	redacted        = "[...]"
)

var (
	// urls captures the host. An image's URL may have a password before it, and a signature after it.
	urls = regexp.MustCompile(`\w+://(?:\S*@)?([\w.:-]*)\S*`)
	// labelledSecret reaches to the end of the text, since a value may have several words.
	labelledSecret = regexp.MustCompile(`(?is)((?:password|passwd|secret|token|key|authorization|user.?data)\w*["']?\s*[:=]|bearer ).*`)
	unprintable    = regexp.MustCompile(`[^ -~]+`)
	longRuns       = regexp.MustCompile(`[[:alnum:]]{8,}`)
	plainWord      = regexp.MustCompile(`^[A-Z]?[a-z]{1,14}$`)
)

// redact makes one short line of a text that a server has sent. The installer handles the user data and may quote it in any
// encoding, so only the words stay that look like prose, numbers or paths.
func redact(text, userData string) string {
	text = labelledSecret.ReplaceAllString(urls.ReplaceAllString(text, "$1"), "$1 "+redacted)
	words := strings.Fields(unprintable.ReplaceAllString(text, " "))
	for i, word := range words {
		if maybeSecret(strings.Trim(word, `"'.,:;()[]{}`), userData) {
			words[i] = redacted
		}
	}
	words = slices.CompactFunc(words, func(a, b string) bool { return a == redacted && b == redacted })
	return excerpt.Of(strings.Join(words, " "), maxEventLength)
}

func maybeSecret(word, userData string) bool {
	return len(word) > maxWordLength || len(word) >= minSecretLength && strings.Contains(userData, word) ||
		slices.ContainsFunc(longRuns.FindAllString(word, -1), func(run string) bool { return !plainWord.MatchString(run) })
}
