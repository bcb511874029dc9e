package metalsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/metal-stack/metal-lib/httperrors"
)

const contentTypeJSON = "application/json"

// reply is a complete answer, encoded while the state was still locked.
type reply struct {
	status      int
	contentType string
	body        []byte
	// lost replies never reach the client.
	lost bool
}

func jsonReply[T any](status int, payload T) reply {
	body, err := json.Marshal(payload)
	if err != nil {
		return errorReply(failure(http.StatusInternalServerError, "encoding the reply: %v", err))
	}
	return reply{status: status, contentType: contentTypeJSON, body: body}
}

// errorReply answers with JSON inside a JSON string, which is how a pointer to HTTPErrorResponse encodes. An error
// without a status of its own becomes 422, the real server's catch-all.
func errorReply(err error) reply {
	response, ok := errors.AsType[*httperrors.HTTPErrorResponse](err)
	if !ok {
		response = httperrors.UnprocessableEntity(err)
	}
	return jsonReply(response.StatusCode, response)
}

func failure(status int, format string, args ...any) error {
	return httperrors.NewHTTPError(status, fmt.Errorf(format, args...))
}

func badRequest(format string, args ...any) error {
	return failure(http.StatusBadRequest, format, args...)
}

func notFound(kind, id string) error {
	return failure(http.StatusNotFound, "NotFound no %s with id %q found", kind, id)
}

// withStatus keeps an error's message and replaces its status.
func withStatus(status int, err error) error {
	if response, ok := errors.AsType[*httperrors.HTTPErrorResponse](err); ok {
		return failure(status, "%s", response.Message)
	}
	return httperrors.NewHTTPError(status, err)
}

// wrap keeps an error's status and puts the prefix before its message.
func wrap(prefix string, err error) error {
	if response, ok := errors.AsType[*httperrors.HTTPErrorResponse](err); ok {
		return failure(response.StatusCode, "%s%s", prefix, response.Message)
	}
	return fmt.Errorf("%s%w", prefix, err)
}

func lookUp[T any](table map[string]T, kind, id string) (T, error) {
	entry, ok := table[id]
	if !ok {
		return entry, notFound(kind, id)
	}
	return entry, nil
}

func (r reply) send(w http.ResponseWriter) {
	if r.lost {
		dropConnection(w)
		return
	}
	// A nil entry keeps net/http from guessing a type.
	w.Header()["Content-Type"] = nil
	if r.contentType != "" {
		w.Header().Set("Content-Type", r.contentType)
	}
	w.WriteHeader(r.status)
	// A client that has gone away is not the simulator's problem.
	_, _ = w.Write(r.body)
}

// dropConnection breaks off after the status line. Had it sent nothing, Go's client would silently repeat a GET on a
// new connection and hide the fault.
func dropConnection(w http.ResponseWriter) {
	connection, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	_, _ = connection.Write([]byte("HTTP/1.1 200 OK\r\n"))
	_ = connection.Close()
}
