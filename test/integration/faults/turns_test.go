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

// each stops at the first error.
func each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

func where[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
