package process

import (
	"os"
	"slices"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

const maxCauseLength = 600

// causeInLog picks the line of a log, from offset on, that most likely says why a program ended.
func causeInLog(logFile string, offset int64) string {
	content, err := os.ReadFile(logFile)
	if err != nil || int64(len(content)) <= offset {
		return "no output"
	}
	lines := strings.Split(strings.TrimSpace(string(content[offset:])), "\n")

	// These are followed by a stack or a usage text, which says nothing about the cause.
	causes := []string{"panic: ", "Error: ", "flag provided but not defined", "invalid value ", "unknown flag"}
	line := lines[len(lines)-1]
	for _, candidate := range lines {
		if slices.ContainsFunc(causes, func(cause string) bool { return strings.HasPrefix(candidate, cause) }) {
			line = candidate
			break
		}
	}
	return excerpt.Of(line, maxCauseLength)
}
