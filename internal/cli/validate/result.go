package validate

import (
	"bufio"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
)

// The command's exit codes.
const (
	ExitValid    = 0
	ExitFindings = 1
	ExitUnusable = 2
)

// maxFindings is how many findings of one object are listed.
const maxFindings = 200

// Result is the verdict on all inputs. Its JSON is what `-o json` prints.
type Result struct {
	// Checked and PassedOver count the objects.
	Checked    int `json:"checked"`
	PassedOver int `json:"passedOver"`
	// Findings are what a garden would refuse.
	Findings []Finding `json:"findings"`
	Warnings []Finding `json:"warnings"`
	// Errors say which inputs could not be read.
	Errors []string `json:"errors"`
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

func (r *Result) add(o *object) {
	if o.Foreign && o.typed == nil {
		r.Warnings = append(r.Warnings, o.finding("", "passed over: this is no Kubernetes object, as it has no kind"))
		return
	}

	report := o.lost().Suppress(o.report)
	var findings []Finding
	for _, problem := range o.problems() {
		findings = append(findings, o.finding(problem.Field, problem.Message))
	}
	for _, err := range report.Errors[:min(len(report.Errors), maxFindings)] {
		findings = append(findings, o.finding(err.Field, err.ErrorBody()))
	}
	if surplus := len(report.Errors) - maxFindings; surplus > 0 {
		findings = append(findings, o.finding("", fmt.Sprintf("has %d more findings", surplus)))
	}
	r.Findings = append(r.Findings, findings...)
	for _, warning := range report.Warnings {
		r.Warnings = append(r.Warnings, o.finding(warning.Field, warning.Message))
	}
}

// ExitCode puts an unreadable input before the findings, since these are then incomplete.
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

// WriteJSON prints the whole result as one JSON object.
func (r Result) WriteJSON(out io.Writer) error {
	return output.WriteJSON(out, r)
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
	_, _ = fmt.Fprintf(buffered, "%s checked, %d passed over: %s, %s\n",
		output.Count(r.Checked, "object"), r.PassedOver, output.Count(len(r.Findings), "finding"), output.Count(len(r.Warnings), "warning"))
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
