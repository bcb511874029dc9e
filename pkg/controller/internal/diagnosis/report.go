package diagnosis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// maxNamed is the number of Machines and Firewalls that a report names.
const maxNamed = 10

// Report holds the findings with their causes.
type Report struct {
	findings Findings
	// unanswered is set if metal-api could not be asked. The error is only logged, since its text differs from call to call.
	unanswered bool
}

// Diagnose asks metal-api about the findings' servers: once if there are workers among them, and once if there are firewalls.
func (f Findings) Diagnose(ctx context.Context, seed client.Reader, connector *metal.Connector, namespace string) Report {
	report := Report{findings: slices.Clone(f)}
	servers, err := f.readServers(ctx, seed, connector, namespace)
	if report.unanswered = err != nil; report.unanswered {
		logf.FromContext(ctx).Error(err, "Could not ask metal-api about the servers that are not ready")
	}
	for i := range report.findings {
		one := &report.findings[i]
		switch j := slices.IndexFunc(servers, func(server metal.Machine) bool { return server.ID == one.serverID && server.Name == one.name }); {
		case one.serverID == "":
		case j >= 0:
			one.server, one.cause = servers[j].Describe(), causeOf(*one, servers[j])
		case report.unanswered:
			one.server = "server " + one.serverID
		default:
			one.server, one.cause = metal.DescribeMissing(one.serverID), lostServer
		}
	}
	slices.SortFunc(report.findings, func(a, b finding) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.name, b.name)) })
	return report
}

func (f Findings) readServers(ctx context.Context, seed client.Reader, connector *metal.Connector, namespace string) (servers []metal.Machine, err error) {
	hasWorkers := slices.ContainsFunc(f, func(one finding) bool { return one.serverID != "" && !one.isFirewall })
	hasFirewalls := slices.ContainsFunc(f, func(one finding) bool { return one.isFirewall })
	if !hasWorkers && !hasFirewalls {
		return nil, nil
	}
	cluster, err := extensionscontroller.GetCluster(ctx, seed, namespace)
	if err != nil {
		return nil, err
	}
	s, err := shoot.FromCluster(cluster)
	if err != nil {
		return nil, err
	}
	api, err := s.Connect(ctx, seed, connector, corev1.SecretReference{Namespace: namespace, Name: v1beta1constants.SecretNameCloudProvider})
	if err == nil && hasWorkers {
		servers, err = api.Workers(ctx, s.Owner)
	}
	if err != nil || !hasFirewalls {
		return servers, err
	}
	firewalls, err := api.Firewalls(ctx, s.Owner)
	return append(servers, firewalls...), err
}

// isFault is false for a join that nothing speaks against.
func (f finding) isFault() bool {
	return !f.isJoining() || !slices.Contains([]cause{undiagnosed, installing, starting}, f.cause)
}

// rank decides which findings are named if there are too many. A firewall comes first, since it may explain all others.
func (f finding) rank() int {
	return slices.Index([]bool{f.isFirewall, f.isFault() && !f.isPreserved, f.isPreserved, true}, true)
}

// HasFault reports whether there is more to report than joins in progress.
func (r Report) HasFault() bool {
	return slices.ContainsFunc(r.findings, finding.isFault)
}

// String groups the findings by their causes. It is empty without findings. It quotes servers, so no error code may be derived
// from it.
func (r Report) String() string {
	named := r.findings[:min(len(r.findings), maxNamed)]
	byCause := map[cause][]string{}
	for _, f := range named {
		if f.server != "" {
			f.symptom += "; it has the " + f.server
		}
		byCause[f.cause] = append(byCause[f.cause], f.symptom)
	}
	var sentences []string
	for _, c := range slices.Sorted(maps.Keys(byCause)) {
		if title := explanations[c].title; title != "" {
			byCause[c][0] = title + ": " + byCause[c][0]
		}
		sentences = append(append(sentences, byCause[c]...), explanations[c].advice)
	}
	if more := len(r.findings) - len(named); more > 0 {
		sentences = append(sentences, fmt.Sprintf("%d more node(s) are not ready", more))
	}
	if slices.ContainsFunc(named, func(f finding) bool { return f.isPreserved }) {
		sentences = append(sentences, "A preserved machine keeps its server for inspection and is not replaced; to end the preservation, annotate its Node with "+
			machineutils.PreserveMachineAnnotationKey+"="+machineutils.PreserveMachineAnnotationValueFalse+
			", or if it has no Node, ask Gardener's operator to annotate the Machine")
	}
	if r.unanswered {
		sentences = append(sentences, "The state of the servers is unknown, since metal-api could not be asked")
	}
	return Join(sentences...)
}

// Join makes one text of sentences. It skips the empty ones, and leaves out the last full stop, which Gardener adds.
func Join(sentences ...string) string {
	var kept []string
	for _, sentence := range sentences {
		if sentence != "" {
			kept = append(kept, strings.TrimSuffix(sentence, "."))
		}
	}
	return strings.Join(kept, ". ")
}
