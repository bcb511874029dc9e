package metal

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/metal-stack/metal-lib/httperrors"
	casesensitivejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

const maxMessageLength = 500

// metalGoError matches "[POST /v1/firewall/allocate][422] allocateFirewall default ", which precedes metal-api's reply.
var metalGoError = regexp.MustCompile(`\[[A-Z]+ /v1/[^]]*\]\[(\d{3})\] (?:\w+ default +)?`)

// classify derives the error from a reply whose status is no success. It shortens the message only after it has chosen the
// kind, because the decisive words often come last.
func classify(operation string, status int, body []byte) *Error {
	message, enveloped := readMessage(status, body)
	kind := kindOf(status, message, enveloped)
	return &Error{Kind: kind, Operation: operation, Status: status, Message: excerpt.Of(message, maxMessageLength) + adviceOn(kind)}
}

func kindOf(status int, message string, enveloped bool) Kind {
	if outageMessages.MatchString(message) {
		return Unavailable
	}
	for _, known := range refusalMessages {
		if status == known.status && known.pattern.MatchString(message) {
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

// kindsInForeignText classifies the errors that another program quotes in metal-go's format.
func kindsInForeignText(text string) []Kind {
	var kinds []Kind
	replies := metalGoError.Split(text, -1)
	for i, match := range metalGoError.FindAllStringSubmatch(text, -1) {
		status, _ := strconv.Atoi(match[1]) // The pattern admits only digits.
		kinds = append(kinds, kindOf(status, readForeignMessage(status, replies[i+1]), true))
	}
	return kinds
}

// readForeignMessage returns the message with which the text begins. metal-go prints the reply as JSON, and its older
// versions print the bare message.
func readForeignMessage(status int, text string) string {
	var body json.RawMessage
	if json.NewDecoder(strings.NewReader(text)).Decode(&body) == nil {
		if message, enveloped := readMessage(status, body); enveloped {
			return message
		}
	}
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// readMessage returns what metal-api said, and whether it came in metal-api's error envelope.
// A proxy's page is never quoted: it may repeat the request's headers.
func readMessage(status int, body []byte) (message string, enveloped bool) {
	var envelope httperrors.HTTPErrorResponse
	if json.Unmarshal(body, &envelope) == nil && envelope.Message != "" {
		return envelope.Message, true
	}
	// metal-api sends the envelope inside a JSON string. As a plain object it must have the exact key and the reply's
	// status, because gateways send similar ones.
	var plain struct {
		StatusCode int    `json:"statuscode"`
		Message    string `json:"message"`
	}
	if casesensitivejson.Unmarshal(body, &plain) == nil && plain.StatusCode == status && plain.Message != "" {
		return plain.Message, true
	}
	if json.Unmarshal(body, &message) == nil && message != "" {
		return message, false
	}
	if text := strings.TrimSpace(string(body)); text == "404: Page Not Found" {
		return text, false
	}
	return http.StatusText(status), false
}
