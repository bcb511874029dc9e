package auditforwarder_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/auditfixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

// BenchmarkForwarder runs the binary with one thread of Go code, and TLS on both sides. It needs Linux's /proc.
func BenchmarkForwarder(b *testing.B) {
	paths := auditfixture.Must(programs.Ensure(b.Context(), io.Discard, programs.Extension))
	receiver := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer receiver.Close()
	pki := auditfixture.NewPKI()
	outputs := auditfixture.ThreeOutputs(receiver.URL, receiver.URL)
	for _, run := range []struct {
		name      string
		outputs   []auditforwarder.OutputConfig
		eventSize int
	}{{"splunk", outputs[1:2], 2 << 10}, {"three outputs", outputs, 2 << 10}, {"three outputs, largest events", outputs, auditforwarder.MaxEventSize}} {
		b.Run(run.name, func(b *testing.B) {
			measure(b, paths[programs.Extension], pki, pki.WriteFiles(b.TempDir(), fixture.CA(receiver), run.outputs...), run.eventSize)
		})
	}
}

func measure(b *testing.B, binary string, pki auditfixture.PKI, flags []string, eventSize int) {
	g := gomega.NewWithT(b)
	port := auditfixture.Must(process.ReservePort())
	defer port.Release()
	forwarder := exec.CommandContext(b.Context(), binary, append([]string{"audit-forwarder", "--bind-address=" + port.Address()}, flags...)...)
	forwarder.Env = []string{"GOMAXPROCS=1"}
	g.Expect(forwarder.Start()).To(gomega.Succeed())

	apiServer, batch := pki.ClientWith(pki.Client), auditfixture.List(slices.Repeat([]string{auditfixture.Event(eventSize)}, auditforwarder.MaxBatchEvents)...)
	post := func() error {
		response, err := apiServer.Post("https://"+port.Address(), "application/json", strings.NewReader(batch))
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			err = errors.New(response.Status)
		}
		return errors.Join(err, response.Body.Close())
	}
	g.Eventually(post, "1m").Should(gomega.Succeed())

	var senders errgroup.Group
	senders.SetLimit(8)
	for b.Loop() {
		senders.Go(post)
	}
	g.Expect(senders.Wait()).To(gomega.Succeed())

	status := auditfixture.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", forwarder.Process.Pid)))
	mebibytes := func(field string) float64 {
		return auditfixture.Must(strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)) / 1024
	}
	g.Expect(errors.Join(forwarder.Process.Signal(os.Interrupt), forwarder.Wait())).To(gomega.Succeed())
	events, cpu := float64(b.N*auditforwarder.MaxBatchEvents), forwarder.ProcessState.UserTime()+forwarder.ProcessState.SystemTime()
	b.ReportMetric(events/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(events/cpu.Seconds(), "events/CPU-s")
	b.ReportMetric(mebibytes("VmHWM"), "peak-MiB")
	b.ReportMetric(mebibytes("RssFile"), "of-it-binary-MiB")
}
