package metal

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gardener/gardener/extensions/pkg/util"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// Kind is a class of failures that call for the same action. Its text opens the error's message.
type Kind string

// The kinds of failure.
const (
	WrongCredentials Kind = "metal-api rejected the credentials"
	MissingRole      Kind = "the metal-api credentials lack a role"
	QuotaExceeded    Kind = "the metal-stack project's quota is used up"
	NoFreeMachine    Kind = "metal-api has no free machine"
	NoFreePrefix     Kind = "metal-api has no room for another network"
	NoFreeIP         Kind = "metal-api has no free IP"
	InvalidRequest   Kind = "metal-api refused the configuration"
	NotFound         Kind = "metal-api does not know the resource"
	WrongEndpoint    Kind = "the metal-api endpoint has a wrong base path"
	NotMetalAPI      Kind = "the metal-api endpoint does not lead to metal-api"
	InUse            Kind = "the metal-api resource is still in use"
	Locked           Kind = "the machine is locked in metal-api"
	Unavailable      Kind = "metal-api is unavailable"
)

var codeOfKind = map[Kind]gardencorev1beta1.ErrorCode{
	WrongCredentials: gardencorev1beta1.ErrorInfraUnauthenticated,
	MissingRole:      gardencorev1beta1.ErrorInfraUnauthorized,
	QuotaExceeded:    gardencorev1beta1.ErrorInfraQuotaExceeded,
	NoFreeMachine:    gardencorev1beta1.ErrorInfraResourcesDepleted,
	NoFreePrefix:     gardencorev1beta1.ErrorInfraResourcesDepleted,
	NoFreeIP:         gardencorev1beta1.ErrorInfraResourcesDepleted,
	InvalidRequest:   gardencorev1beta1.ErrorConfigurationProblem,
	NotFound:         gardencorev1beta1.ErrorConfigurationProblem,
	WrongEndpoint:    gardencorev1beta1.ErrorConfigurationProblem,
	// An ingress also answers 404 while metal-api is being redeployed.
	NotMetalAPI: gardencorev1beta1.ErrorRetryableConfigurationProblem,
	InUse:       gardencorev1beta1.ErrorRetryableInfraDependencies,
	Locked:      gardencorev1beta1.ErrorInfraDependencies,
	Unavailable: gardencorev1beta1.ErrorRetryableInfraDependencies,
}

// Error is a failed call to metal-api.
type Error struct {
	Kind Kind
	// Operation is the call's name in metal-api's OpenAPI file.
	Operation string
	// Status is the HTTP status, or 0 if no reply arrived.
	Status  int
	Message string

	cause error
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return fmt.Sprintf("%s (%s): %s", e.Kind, e.Operation, e.Message)
	}
	return fmt.Sprintf("%s (%s, HTTP %d): %s", e.Kind, e.Operation, e.Status, e.Message)
}

// Unwrap returns why no reply arrived.
func (e *Error) Unwrap() error { return e.cause }

// Codes makes Gardener put the error's code into the resource's status.
func (e *Error) Codes() []gardencorev1beta1.ErrorCode {
	return []gardencorev1beta1.ErrorCode{codeOfKind[e.Kind]}
}

// Is reports whether the error is a failed call of the given kind.
func Is(err error, kind Kind) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Kind == kind
}

// Mentions reports whether a text quotes a failed call of the kind. It reads our own errors, as a ConfigValidator or a
// Machine's status passes them on, and those of firewall-controller-manager and metal-stack's machine driver.
func Mentions(text string, kind Kind) bool {
	return slices.Contains(kindsInForeignText(text), kind) || strings.Contains(text, string(kind))
}

// WithAdvice adds to another program's report of a failed call what our own error would advise.
func WithAdvice(text string) string {
	for _, kind := range kindsInForeignText(text) {
		if advice := adviceOn(kind); advice != "" {
			return strings.TrimSuffix(text, ".") + advice
		}
	}
	return text
}

// adviceOn returns an ending for those of metal-api's messages that would suggest the wrong remedy.
func adviceOn(kind Kind) string {
	if kind == QuotaExceeded {
		return "; the quota counts only the project's firewalls, but stops workers too once they reach it, so a smaller pool does not help: " +
			"raise it above the number of firewalls, including those that a roll adds"
	}
	return ""
}

// KnownCodes is Mentions in the form that Gardener's library takes.
func KnownCodes() map[gardencorev1beta1.ErrorCode]func(string) bool {
	kindsOfCode := map[gardencorev1beta1.ErrorCode][]Kind{}
	for kind, code := range codeOfKind {
		kindsOfCode[code] = append(kindsOfCode[code], kind)
	}
	known := map[gardencorev1beta1.ErrorCode]func(string) bool{}
	for code, kinds := range kindsOfCode {
		known[code] = func(text string) bool {
			return slices.ContainsFunc(kinds, func(kind Kind) bool { return Mentions(text, kind) })
		}
	}
	return known
}

// CodesOf returns the error's own codes, and those of the failed calls that its text mentions.
func CodesOf(err error) []gardencorev1beta1.ErrorCode {
	return util.DetermineErrorCodes(err, KnownCodes())
}

func ignoreNotFound(err error) error {
	if Is(err, NotFound) {
		return nil
	}
	return err
}

// incomplete is the error for a successful reply that lacks what identifies the entity.
func incomplete(entity string) error {
	return &Error{Kind: Unavailable, Operation: "reading " + entity, Message: "the reply is incomplete"}
}
