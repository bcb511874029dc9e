package auditforwarder

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/google/uuid"
)

const (
	collectorPath = "/services/collector"

	// splunkMaxEventSize is the default of Splunk's maxEventSize, "5MB", in its smaller reading.
	splunkMaxEventSize = 5_000_000
	// splunkMaxRequestSize is the lowest default that Splunk's max_content_length has had. A larger event travels alone.
	splunkMaxRequestSize = 1_000_000
)

// splunkCodes explains the collector's codes. Its own text is never logged, since it might quote the token.
var splunkCodes = map[int]string{
	1:  "the token is disabled",
	2:  "the token is missing",
	3:  "the authorization is invalid",
	4:  "the token is invalid",
	6:  "an event is malformed, or larger than maxEventSize",
	7:  "the index is unknown, or not allowed for the token",
	8:  "Splunk has an internal error",
	9:  "Splunk is busy",
	10: "the channel is missing",
	11: "the channel is invalid",
	14: "the token has no indexer acknowledgment",
}

// splunk posts to Splunk's HTTP Event Collector.
type splunk struct {
	receiver *receiver
	url      *url.URL
	cookies  stickyCookies
	// opening is the start of each event's envelope.
	opening []byte
	pending pendingAcks
}

// splunkAnswer has the fields of all of the collector's answers.
type splunkAnswer struct {
	Code *int `json:"code"`
	// AckID is there if the token has indexer acknowledgment. A json.Number may be quoted.
	AckID json.Number    `json:"ackId"`
	Acks  map[int64]bool `json:"acks"`
}

func newSplunk(config OutputConfig, host, dir string) (*splunk, error) {
	r, err := newReceiver(config, dir, "Splunk", "application/json")
	if err != nil {
		return nil, err
	}
	// A token with indexer acknowledgment needs a channel for each client, and any other ignores it.
	r.header.Set("X-Splunk-Request-Channel", uuid.NewString())
	// Splunk's guides show the address with each of these endings.
	address, err := url.Parse(strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(config.URL, "/"), collectorPath+"/event"), collectorPath) + collectorPath + "/")
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}

	fields, _ := json.Marshal(struct { // Strings always encode.
		Host  string `json:"host,omitempty"`
		Index string `json:"index,omitempty"`
		Event int    `json:"event"`
	}{Host: host, Index: config.Index})
	return &splunk{receiver: r, url: address, opening: fields[:len(fields)-len("0}")], pending: pendingAcks{byID: map[int64]splunkRequest{}}}, nil
}

// deliver returns once the collector has taken the events. It does not wait until they are indexed: Splunk allows
// itself five minutes for that, and the API server waits for 30 seconds. The ackPoller follows up.
func (s *splunk) deliver(ctx context.Context, events []event) error {
	if err := s.pending.checkRoom(); err != nil {
		return err
	}
	var request splunkRequest
	size := 0
	for _, event := range events {
		envelope := s.envelope(event)
		if request.events > 0 && size+sizeOf(envelope) > splunkMaxRequestSize {
			if err := s.send(ctx, request); err != nil {
				return err
			}
			request, size = splunkRequest{}, 0
		}
		request.body, request.events, size = append(request.body, envelope...), request.events+1, size+sizeOf(envelope)
	}
	return s.send(ctx, request)
}

func (s *splunk) envelope(e event) net.Buffers {
	closing := fmt.Appendf(nil, `,"time":%d.%06d}`+"\n", e.time.Unix(), e.time.Nanosecond()/1000)
	return net.Buffers{s.opening, truncate(e.json, splunkMaxEventSize-len(s.opening)-len(closing)), closing}
}

func (s *splunk) send(ctx context.Context, request splunkRequest) error {
	answer, err := s.post(ctx, "event", request.body)
	if err != nil {
		return err
	}
	if id, err := answer.AckID.Int64(); err == nil {
		s.pending.add(id, request)
	}
	return nil
}

// queryAcks reports which requests are indexed. Splunk forgets an ID once it has confirmed it.
func (s *splunk) queryAcks(ctx context.Context, ids []int64) (map[int64]bool, error) {
	query, _ := json.Marshal(map[string][]int64{"acks": ids}) // Numbers always encode.
	answer, err := s.post(ctx, "ack", net.Buffers{query})
	return answer.Acks, err
}

func (s *splunk) post(ctx context.Context, endpoint string, body net.Buffers) (decoded splunkAnswer, err error) {
	answer, err := s.receiver.post(ctx, s.url.JoinPath(endpoint).String(), body, s.cookies.all()...)
	if err != nil {
		return decoded, err
	}
	if json.Unmarshal(answer.body, &decoded) != nil {
		return splunkAnswer{}, answer.err() // A proxy's answer need not be Splunk's JSON.
	}
	if decoded.AckID != "" || decoded.Acks != nil {
		s.cookies.set(answer.cookies)
	}
	switch err := answer.err(); {
	case err == nil || decoded.Code == nil:
		return decoded, err
	case splunkCodes[*decoded.Code] == "":
		return decoded, fmt.Errorf("%w, with Splunk's code %d", err, *decoded.Code)
	default:
		return decoded, fmt.Errorf("%w, with Splunk's code %d (%s)", err, *decoded.Code, splunkCodes[*decoded.Code])
	}
}
