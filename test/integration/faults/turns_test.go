package faults_test

import (
	"context"
	"net/http"
)

// pause is the time between two polls or attempts.
func (s *scenario) pause(ctx context.Context) {
	if s.interceptor.takeLate() {
		s.settle(ctx)
		return
	}
	_, err := s.current.controllers.Turn(ctx)
	s.report(err)
}

func (s *scenario) settle(ctx context.Context) {
	s.report(s.current.controllers.Settle(ctx))
}

// passWithoutFaults carries the requests of the fakes and the checks to a seed.
func (s *scenario) passWithoutFaults(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return s.reads.read(request, next)
	}
	return s.reads.write(request, next)
}
