package validate

import (
	"bufio"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
)

// The command's exit codes.
const (
	ExitValid    = 0
	ExitFindings = 1
	ExitUnusable = 2
)

const (
	// maxFindings is how many broken rules of one object are listed.
	maxFindings = 200
	// maxResultSize limits the findings and warnings together. Each counts as its text and findingOverhead bytes.
	maxResultSize   = 16 << 20
	findingOverhead = 128
)

// Result is the verdict on all inputs. Its JSON is what `-o json` prints.
type Result struct {
	// Checked and Skipped count the objects.
	Checked int `json:"checked"`
	Skipped int `json:"passedOver"`
	// Findings are what a garden would refuse.
	Findings []Finding `json:"findings"`
	Warnings []Finding `json:"warnings"`
	// Errors say which inputs could not be read.
	Errors []string `json:"errors"`

	size int
}

func newResult() Result {
	return Result{Findings: []Finding{}, Warnings: []Finding{}, Errors: []string{}}
}

// Finding is a remark on one field.
type Finding struct {
	File string `json:"file"`
	// Line is where the object starts.
	Line      int    `json:"line"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Field     string `json:"field"`
	Message   string `json:"message"`
}

func (o *object) finding(field, message string) Finding {
	return Finding{File: o.Source, Line: o.Line, Kind: o.GroupVersionKind.Kind, Namespace: o.Namespace, Name: o.Name, Field: field, Message: message}
}

// add moves the object's verdict into the result.
func (r *Result) add(o *object) {
	if o.isOurs {
		r.Checked++
	} else {
		r.Skipped++
	}
	if o.Invisible != "" {
		r.list(&r.Warnings, o, "", o.Invisible+"; remove it, or put quotes around the text if it is meant")
	}
	if o.Foreign && o.typed == nil {
		r.list(&r.Warnings, o, "", "skipped: this is no Kubernetes object, as it has no kind")
		return
	}
	for _, problem := range o.problems() {
		r.list(&r.Findings, o, problem.Field, problem.Message)
	}
	r.addReport(o)
}

func (r *Result) addReport(o *object) {
	for _, err := range o.report.Errors {
		r.list(&r.Findings, o, err.Field, err.ErrorBody())
	}
	if o.omitted > 0 {
		r.list(&r.Findings, o, "", fmt.Sprintf("has %d more findings", o.omitted))
	}
	for _, warning := range o.report.Warnings {
		r.list(&r.Warnings, o, warning.Field, warning.Message)
	}
	o.report = validation.Report{}
}

func (r *Result) list(findings *[]Finding, o *object, field, message string) {
	if r.size += findingOverhead + len(o.Source) + len(o.GroupVersionKind.Kind) + len(o.Namespace) + len(o.Name) + len(field) + len(message); r.size <= maxResultSize {
		*findings = append(*findings, o.finding(field, message))
	}
}

// isFull ends the check with an error, once an object's findings no longer fit.
func (r *Result) isFull(o *object) bool {
	if r.size > maxResultSize {
		r.Errors = append(r.Errors, fmt.Sprintf("the findings fill more than %d MiB, so the check ended at %s:%d", maxResultSize>>20, o.Source, o.Line))
	}
	return r.size > maxResultSize
}

// ExitCode ranks an unreadable input above the findings, because the findings are then incomplete.
func (r Result) ExitCode() int {
	switch {
	case len(r.Errors) > 0:
		return ExitUnusable
	case len(r.Findings) > 0:
		return ExitFindings
	default:
		return ExitValid
	}
}

// WriteText prints a line for each warning and finding, and a summary. It leaves the Errors to the caller.
func (r Result) WriteText(out io.Writer) error {
	buffered := bufio.NewWriter(out) // Flush reports the first failed write.
	for _, warning := range r.Warnings {
		_, _ = fmt.Fprintln(buffered, warning.Text("warning"))
	}
	for _, finding := range r.Findings {
		_, _ = fmt.Fprintln(buffered, finding.Text("error"))
	}
	_, _ = fmt.Fprintln(buffered, output.Summary("object", r.Checked, r.Skipped, len(r.Findings), len(r.Warnings)))
	return buffered.Flush()
}

// Text is the finding as one line.
func (f Finding) Text(severity string) string {
	text := fmt.Sprintf("%s:%d: %s", output.Printable(f.File), f.Line, severity)
	for _, part := range []string{strings.TrimSpace(f.Kind + " " + path.Join(f.Namespace, f.Name)), f.Field, f.Message} {
		if part != "" {
			text += ": " + output.Printable(part)
		}
	}
	return text
}
