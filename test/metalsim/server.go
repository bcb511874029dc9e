package metalsim

import (
	"encoding/json"
	"io"
	"net/http"
)

// endpoint is one row of the routing table.
type endpoint struct {
	operation Operation
	method    string
	path      string
	role      Role
	handle    handler
}

// handler answers a call while the state is locked.
type handler func(*state, Call) reply

func (s *Simulator) routes(basePath string) http.Handler {
	mux := http.NewServeMux()
	for _, e := range endpoints() {
		mux.Handle(e.method+" "+basePath+"/v1"+e.path, s.observe(e.operation, func(r *http.Request) handler {
			if refusal, refused := s.credentials.refusal(r, e.role); refused {
				return always(refusal)
			}
			return e.handle
		}))
	}
	mux.Handle("/", s.observe(UnknownRoute, func(*http.Request) handler {
		return always(reply{status: http.StatusNotFound, contentType: "text/plain; charset=utf-8", body: []byte("404: Page Not Found")})
	}))
	return mux
}

// observe puts the call log and the faults in front of the handler that admit chooses.
func (s *Simulator) observe(operation Operation, admit func(*http.Request) handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// net/http notices that a client has given up only once the body is read, and Hang depends on that.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			errorReply(badRequest("reading the request: %v", err)).send(w)
			return
		}
		call := Call{Operation: operation, Method: r.Method, Path: r.URL.Path, ID: r.PathValue("id"), RequestBody: body}
		e := exchange{simulator: s, request: r, call: call, admit: admit, finish: func(reply) {}}
		if !e.isCloudController() {
			e.finish = s.calls.begin(call)
		}
		answer := s.faults.disturb(e)
		if answer.status != 0 {
			// The log is complete before the client can look at it.
			e.finish(answer)
		}
		answer.send(w)
	}
}

// exchange is a call that has arrived and is not yet served.
type exchange struct {
	simulator *Simulator
	request   *http.Request
	call      Call
	admit     func(*http.Request) handler
	finish    func(reply)
}

func (e exchange) isCloudController() bool {
	return e.request.UserAgent() == CloudControllerAgent
}

func (e exchange) serve() reply {
	answer := e.handle()
	e.awaitAllocation(answer)
	return answer
}

func (e exchange) handle() reply {
	handle := e.admit(e.request)
	st, unlock := e.simulator.lock()
	defer unlock()
	return handle(st, e.call)
}

// serveAfter checks the credentials now, because the signature may have expired by the time of the release.
func (e exchange) serveAfter(release <-chan struct{}) {
	handle := e.admit(e.request)
	st, unlock := e.simulator.lock()
	defer unlock()
	st.late = append(st.late, lateCall{release: release, run: func() { e.finish(handle(st, e.call)) }})
}

func always(answer reply) handler {
	return func(*state, Call) reply { return answer }
}

// respond turns a function's result into a reply with the given status of success.
func respond[Response any](status int, serve func(*state, Call) (Response, error)) handler {
	return func(st *state, call Call) reply {
		response, err := serve(st, call)
		if err != nil {
			return errorReply(err)
		}
		return jsonReply(status, response)
	}
}

func plain[Response any](serve func(*state) Response) handler {
	return func(st *state, _ Call) reply { return jsonReply(http.StatusOK, serve(st)) }
}

func byID[Response any](serve func(*state, string) (Response, error)) handler {
	return respond(http.StatusOK, func(st *state, call Call) (Response, error) { return serve(st, call.ID) })
}

func withBody[Request, Response any](status int, serve func(*state, *Request) (Response, error)) handler {
	return withIDAndBody(status, func(st *state, _ string, request *Request) (Response, error) {
		return serve(st, request)
	})
}

func withIDAndBody[Request, Response any](status int, serve func(*state, string, *Request) (Response, error)) handler {
	return respond(status, func(st *state, call Call) (Response, error) {
		var request Request
		if err := json.Unmarshal(call.RequestBody, &request); err != nil {
			var none Response
			return none, badRequest("decoding the request: %v", err)
		}
		return serve(st, call.ID, &request)
	})
}

// unfiltered serves a list as a search for everything.
func unfiltered[Request, Response any](find func(*state, *Request) (Response, error)) handler {
	return respond(http.StatusOK, func(st *state, _ Call) (Response, error) { return find(st, new(Request)) })
}
