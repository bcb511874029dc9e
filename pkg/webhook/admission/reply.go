package admission

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
)

const (
	// maxErrors keeps a reply readable.
	maxErrors = 200
	// safeWarningsLength is half of the 4096 characters that an API server passes on, since other webhooks warn too.
	safeWarningsLength = 2048
	// summaryField stands in place of a field in the warning that sums up the others.
	summaryField = "summary"
)

// reportingHandler adds what the library's handler does not support: warnings, and errors by field, which kubectl prints
// one to a line.
type reportingHandler struct {
	next admission.Handler
}

type reportKey struct{}

// Handle implements admission.Handler.
func (h reportingHandler) Handle(ctx context.Context, request admission.Request) admission.Response {
	report := &validation.Report{}
	response := h.next.Handle(admission.NewContextWithRequest(context.WithValue(ctx, reportKey{}, report), request), request)
	for _, warning := range report.Warnings {
		response.Warnings = append(response.Warnings, warning.String())
	}
	if len(report.Errors) > 0 {
		kind := schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}
		response.Result = &apierrors.NewInvalid(kind, request.Name, report.Errors).ErrStatus
	}
	return response
}

// reply hands a report to the reportingHandler, and returns the error that makes the library's handler refuse.
func reply(ctx context.Context, report validation.Report) error {
	if surplus := len(report.Errors) - maxErrors; surplus > 0 {
		report.Errors = append(report.Errors[:maxErrors], field.Invalid(field.NewPath("spec"), field.OmitValueType{}, fmt.Sprintf("has %d more errors", surplus)))
	}
	if mayBeCutOff(report.Warnings) {
		count := len(report.Warnings)
		if report.Warnings[0].Field == summaryField {
			report.Warnings[0].Message += fmt.Sprintf("; %d warnings follow, and may be cut off", count-1)
		} else {
			sumUp(&report, fmt.Sprintf("%d warnings follow, and may be cut off; gardener-extension validate prints them all", count))
		}
	}
	if pending, ok := ctx.Value(reportKey{}).(*validation.Report); ok {
		*pending = report
	}
	return report.Errors.ToAggregate()
}

// sumUp puts a warning first, where an API server does not drop it.
func sumUp(report *validation.Report, message string) {
	report.Warnings = slices.Insert(report.Warnings, 0, validation.Warning{Field: summaryField, Message: message})
}

func mayBeCutOff(warnings []validation.Warning) bool {
	length := 0
	for _, warning := range warnings {
		length += len(warning.String())
	}
	return length > safeWarningsLength
}
