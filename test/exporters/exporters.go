// Package exporters serves the metrics of programs that cannot run in a test. The series in the folder recorded are
// written from each program's source, with a few that the product must drop.
package exporters

import (
	"embed"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

//go:embed recorded
var recorded embed.FS

// Firewalls is an HTTP proxy that answers for the two exporters of each firewall that is asked for, until the spec ends.
func Firewalls() *httptest.Server {
	byPort := map[string]http.Handler{"9100": replay("node-exporter"), "9630": replay("nftables-exporter")}
	return serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if exporter, found := byPort[request.URL.Port()]; found {
			exporter.ServeHTTP(w, request)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
}

// Speaker answers as MetalLB's speaker with an established session does, until the spec ends.
func Speaker() *httptest.Server {
	return serve(replay("speaker"))
}

func serve(handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	DeferCleanup(server.Close)
	return server
}

// replay multiplies each counter by the number of scrapes that the host has had, so that it has a rate.
func replay(program string) http.Handler {
	content, err := recorded.ReadFile("recorded/" + program + ".txt")
	Expect(err).NotTo(HaveOccurred())
	var mutex sync.Mutex
	scrapes := map[string]float64{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, request *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		scrapes[request.Host]++
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		isCounter := false
		for line := range strings.Lines(string(content)) {
			split := strings.LastIndex(line, " ")
			if strings.HasPrefix(line, "#") {
				isCounter = strings.HasSuffix(line, " counter\n")
			} else if value, err := strconv.ParseFloat(strings.TrimSpace(line[split:]), 64); err == nil && isCounter {
				line = fmt.Sprintln(line[:split], value*scrapes[request.Host])
			}
			_, _ = fmt.Fprint(w, line)
		}
	})
	return mux
}
