package takeover

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
)

// Effect is what a takeover would do.
type Effect string

// The effects of findings.
const (
	// Rolls replaces machines or the firewall.
	Rolls Effect = "rolls"
	// Deletes frees machines or removes objects, and nothing takes their place.
	Deletes Effect = "deletes"
	// Fails ends a reconcile with an error.
	Fails Effect = "fails"
)

// Result covers a whole seed. Its JSON is what `-o json` prints.
type Result struct {
	// GardenerVersion is the version whose pool hashes the check computes.
	GardenerVersion string `json:"gardenerVersion"`
	// Findings concern the seed as a whole.
	Findings []Finding `json:"findings"`
	Shoots   []Verdict `json:"shoots"`
	// Skipped counts other providers' shoots and those without workers.
	Skipped int `json:"passedOver"`
}

// Verdict is the result for one shoot.
type Verdict struct {
	// Namespace is in the seed, and ShootNamespace in the garden.
	Namespace      string    `json:"namespace"`
	ShootNamespace string    `json:"shootNamespace"`
	Name           string    `json:"name"`
	Pools          []Pool    `json:"pools"`
	Findings       []Finding `json:"findings"`
	Warnings       []Finding `json:"warnings"`
	// Annotations on the Shoot would prevent a finding. Command sets them in the garden.
	Annotations map[string]string `json:"annotations,omitempty"`
	Command     string            `json:"command,omitempty"`
}

// Pool compares the class that runs with the one that we would write. Either is empty if there is none.
type Pool struct {
	Name      string `json:"name"`
	Machines  int32  `json:"machines"`
	LiveClass string `json:"liveClass"`
	Class     string `json:"class"`
}

// Finding is a remark on one part of a shoot or of the seed. Effect is empty for a warning.
type Finding struct {
	Effect  Effect `json:"effect,omitempty"`
	Subject string `json:"subject"`
	Message string `json:"message"`
}

var plainWord = regexp.MustCompile(`^[\w./=-]+$`)

// annotateCommand is empty without annotations, and for names that a shell would interpret. Gardener allows no such names.
func annotateCommand(s *Verdict) string {
	words := []string{"kubectl", "annotate", "--overwrite", "--namespace", s.ShootNamespace, "shoot", s.Name}
	for _, key := range slices.Sorted(maps.Keys(s.Annotations)) {
		words = append(words, key+"="+s.Annotations[key])
	}
	if len(s.Annotations) == 0 || slices.ContainsFunc(words, func(word string) bool { return !plainWord.MatchString(word) }) {
		return ""
	}
	return strings.Join(words, " ")
}

// HasFindings reports whether anything would roll, be deleted or fail.
func (r Result) HasFindings() bool {
	return len(r.Findings) > 0 || slices.ContainsFunc(r.Shoots, func(s Verdict) bool { return len(s.Findings) > 0 })
}

// WriteText prints a line for each finding and warning, the commands in one block, and a summary.
func (r Result) WriteText(out io.Writer) error {
	buffered := bufio.NewWriter(out) // Flush reports the first failed write.
	for _, finding := range r.Findings {
		_, _ = fmt.Fprintln(buffered, finding.line("seed"))
	}
	var commands []string
	findings, warnings := len(r.Findings), 0
	untested := map[Finding][]string{}
	for _, s := range r.Shoots {
		for _, finding := range slices.Concat(s.Findings, s.Warnings) {
			if finding.Subject == subjectGardener {
				untested[finding] = append(untested[finding], s.Namespace)
			} else {
				_, _ = fmt.Fprintln(buffered, finding.line(s.Namespace))
			}
		}
		if s.Command != "" {
			commands = append(commands, s.Command)
		}
		findings, warnings = findings+len(s.Findings), warnings+len(s.Warnings)
	}
	// Each warning about Gardener's version is printed once, because all shoots of a seed usually share it.
	for _, warning := range slices.SortedFunc(maps.Keys(untested), func(a, b Finding) int { return cmp.Compare(a.Message, b.Message) }) {
		place := untested[warning][0]
		if count := len(untested[warning]); count > 1 {
			place = output.Count(count, "shoot")
		}
		_, _ = fmt.Fprintln(buffered, warning.line(place))
	}
	if len(commands) > 0 {
		_, _ = fmt.Fprintf(buffered, "\n# Run these against the garden. The seed learns of them with each shoot's next reconcile; then check again.\n%s\n\n",
			strings.Join(commands, "\n"))
	}
	_, _ = fmt.Fprintln(buffered, output.Summary("shoot", len(r.Shoots), r.Skipped, findings, warnings))
	return buffered.Flush()
}

func (f Finding) line(place string) string {
	return fmt.Sprintf("%s: %s: %s", place, cmp.Or(f.Effect, "warning"), output.Printable(f.Subject+": "+f.Message))
}
