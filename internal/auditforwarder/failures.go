package auditforwarder

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// FailuresPath is where the metrics port serves a JSON object with the cause for each output that loses events.
	FailuresPath = "/failures"

	// failureLifetime ends the report of a forwarder that gets no more batches, as the API server has turned to another.
	failureLifetime = 5 * time.Minute
)

// failures holds the outputs that lose events.
type failures struct {
	mutex sync.Mutex
	// byOutput has those whose last delivery failed.
	byOutput map[string]failure
	// unconfirmed is kept apart, because a Splunk that indexes nothing may still take every delivery.
	unconfirmed map[string]failure
}

type failure struct {
	cause string
	time  time.Time
}

func (f *failures) observe(output string, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err == nil {
		delete(f.byOutput, output)
	} else if !errors.Is(err, context.Canceled) { // An API server that hangs up says nothing about the output.
		f.byOutput[output] = failure{cause: causeOf(err), time: time.Now()}
	}
}

func (f *failures) observeUnconfirmed(output string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.unconfirmed[output] = failure{cause: "Splunk has taken some, and never confirmed them", time: time.Now()}
}

func (f *failures) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	causes := map[string]string{}
	f.mutex.Lock()
	for _, byOutput := range []map[string]failure{f.unconfirmed, f.byOutput} {
		for output, failure := range byOutput {
			if time.Since(failure.time) < failureLifetime {
				causes[output] = failure.cause
			}
		}
	}
	f.mutex.Unlock()
	_ = json.NewEncoder(w).Encode(causes) // Only the caller can have gone.
}

// causeOf is for the Shoot's status. An error's own text can quote the receiver, and so the token, or name the seed's addresses.
func causeOf(err error) string {
	var (
		refused     refusal
		certificate *tls.CertificateVerificationError
		lookup      *net.DNSError
		network     net.Error
	)
	switch {
	case errors.As(err, &refused):
		return err.Error()
	case errors.As(err, &certificate):
		return "the receiver's certificate is not trusted"
	case errors.As(err, &lookup):
		return "the receiver's name does not resolve"
	case errors.As(err, &network) && network.Timeout():
		return "the receiver does not answer in time"
	case network != nil:
		return "the receiver cannot be reached"
	default:
		return "the delivery failed, and the forwarder's log says why"
	}
}
