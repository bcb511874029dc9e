package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/yaml"
)

// AuditedRequests returns one event for each request of Options.AuditedUser so far, without bodies. A watch counts
// from its start, and any other request from a moment after its reply.
func (c *Cluster) AuditedRequests() ([]auditv1.Event, error) {
	events, _, err := c.AuditedRequestsFrom(0)
	return events, err
}

// AuditedRequestsFrom reads on from where an earlier call has ended.
func (c *Cluster) AuditedRequestsFrom(offset int64) (events []auditv1.Event, end int64, err error) {
	file, err := os.Open(c.auditLogFile())
	if err != nil {
		return nil, offset, err
	}
	defer func() { _ = file.Close() }()
	log, err := io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64-offset))
	if err != nil {
		return nil, offset, err
	}
	events, err = parseAuditLog(log)
	return events, offset + int64(bytes.LastIndexByte(log, '\n')+1), err
}

func parseAuditLog(log []byte) ([]auditv1.Event, error) {
	var events []auditv1.Event
	seen := map[types.UID]bool{}
	for line := range bytes.Lines(log) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // The API server is still writing it.
		}
		var event auditv1.Event
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		// A watch is logged again when it ends.
		if !seen[event.AuditID] {
			seen[event.AuditID], events = true, append(events, event)
		}
	}
	return events, nil
}

// auditFlags writes the audit policy, if there is a user to audit, and returns the API server's flags for it.
func (c *Cluster) auditFlags() ([]string, error) {
	if c.options.AuditedUser == "" {
		return nil, nil
	}
	policy, err := yaml.Marshal(auditv1.Policy{
		TypeMeta:   metav1.TypeMeta{APIVersion: auditv1.SchemeGroupVersion.String(), Kind: "Policy"},
		OmitStages: []auditv1.Stage{auditv1.StageRequestReceived},
		Rules:      []auditv1.PolicyRule{{Level: auditv1.LevelMetadata, Users: []string{c.options.AuditedUser}}},
	})
	if err != nil {
		return nil, err
	}
	file := c.path("audit-policy.yaml")
	return []string{"--audit-policy-file=" + file, "--audit-log-path=" + c.auditLogFile(), "--audit-log-maxsize=10000"}, os.WriteFile(file, policy, 0o600)
}

func (c *Cluster) auditLogFile() string {
	return filepath.Join(c.options.LogDir, "audit.log")
}
