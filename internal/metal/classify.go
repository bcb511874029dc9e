package metal

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/metal-stack/metal-lib/httperrors"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/excerpt"
)

const maxMessageLength = 500

// metalGoError matches "[POST /v1/firewall/allocate][422] " and the message after it.
var metalGoError = regexp.MustCompile(`\[[A-Z]+ /v1/[^]]*\]\[(\d{3})\] (.*)`)

// metal-api uses 422 and 500 for outages and for lasting refusals alike, so only the message tells them apart.
// The first match wins; fragments are in lower case.
var kindByReply = []struct {
	status   int
	fragment string
	kind     Kind
}{
	{http.StatusForbidden, "not member in one of", MissingRole},
	// The signature expired on its way, or a clock is off. Neither is the fault of the credentials.
	{http.StatusForbidden, "too old", Unavailable},
	{http.StatusForbidden, "tenant  not allowed", WrongCredentials},
	{http.StatusForbidden, " not allowed", MissingRole},
	{http.StatusNotFound, "page not found", WrongEndpoint},
	{http.StatusUnprocessableEntity, "quota", QuotaExceeded},
	{http.StatusUnprocessableEntity, "no machine available", NoFreeMachine},
	{http.StatusUnprocessableEntity, "cannot allocate free child prefix", NoFreePrefix},
	{http.StatusUnprocessableEntity, "has ips", InUse},
	{http.StatusUnprocessableEntity, "machine is locked", Locked},
	{http.StatusUnprocessableEntity, "matching filesystemlayout", InvalidRequest},
	{http.StatusUnprocessableEntity, "ssh", InvalidRequest},
	{http.StatusUnprocessableEntity, "not compatible", InvalidRequest},
	{http.StatusInternalServerError, "no ips left", NoFreeIP},
	{http.StatusInternalServerError, "exhausted", NoFreePrefix},
}

// classify derives the error from a reply whose status is no success.
func classify(operation string, status int, body []byte) *Error {
	message, enveloped := readMessage(status, body)
	message = excerpt.Of(message, maxMessageLength)
	return &Error{Kind: kindOf(status, message, enveloped), Operation: operation, Status: status, Message: message}
}

func kindOf(status int, message string, enveloped bool) Kind {
	for _, known := range kindByReply {
		if status == known.status && strings.Contains(strings.ToLower(message), known.fragment) {
			return known.kind
		}
	}
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return WrongCredentials
	case status == http.StatusBadRequest && enveloped:
		return InvalidRequest
	case status == http.StatusNotFound && enveloped:
		return NotFound
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status < http.StatusBadRequest:
		return NotMetalAPI
	default:
		return Unavailable
	}
}

// kindInForeignText reads an error as metal-go words it, which is how other programs pass theirs on.
func kindInForeignText(text string) Kind {
	match := metalGoError.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	status, _ := strconv.Atoi(match[1]) // The pattern admits only digits.
	return kindOf(status, match[2], true)
}

// readMessage returns what metal-api said, and whether it came in metal-api's error envelope.
// A proxy's page is never quoted: it may repeat the request's headers.
func readMessage(status int, body []byte) (message string, enveloped bool) {
	var envelope httperrors.HTTPErrorResponse
	if json.Unmarshal(body, &envelope) == nil && envelope.Message != "" {
		return envelope.Message, true
	}
	if json.Unmarshal(body, &message) == nil && message != "" {
		return message, false
	}
	if text := strings.TrimSpace(string(body)); text == "404: Page Not Found" {
		return text, false
	}
	return http.StatusText(status), false
}
