package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AuditExtensionType is the type of the Extension that forwards a shoot's audit events.
const AuditExtensionType = "metal-audit"

// AuditConfig is the providerConfig of the Extension metal-audit.
//
// +kubebuilder:object:root=true
type AuditConfig struct {
	metav1.TypeMeta `json:",inline"`

	// WebhookMode says whether requests wait for their events to be delivered: `batch`, `blocking` or `blocking-strict`.
	// The default is `batch`. A change restarts the API server.
	WebhookMode AuditWebhookMode `json:"webhookMode,omitempty"`
	// Replicas is the number of forwarders, from 1 to 10. The default is 2.
	Replicas *int32 `json:"replicas,omitempty"`
	// Outputs are the receivers, from one to eight. Each gets every event.
	Outputs []AuditOutput `json:"outputs,omitempty"`
}

// AuditWebhookMode is a value of kube-apiserver's --audit-webhook-mode.
type AuditWebhookMode string

const (
	// AuditModeBatch sends events in the background.
	AuditModeBatch AuditWebhookMode = "batch"
	// AuditModeBlocking makes a request wait for its events.
	AuditModeBlocking AuditWebhookMode = "blocking"
	// AuditModeBlockingStrict also fails a request whose first event is not delivered.
	AuditModeBlockingStrict AuditWebhookMode = "blocking-strict"
)

// AuditOutput is a receiver of audit events.
type AuditOutput struct {
	// Name identifies the output in metrics and logs, and must be a unique DNS label. The default is the type.
	Name string `json:"name,omitempty"`
	// Type is the protocol. `splunk` posts to `<url>/services/collector/event`, one object for each event, with the keys
	// `host` (the shoot's technical ID), `index`, `event` and `time`. `https` posts to the URL, one event in each line.
	// For both, any status from 200 to 299 counts as delivered. `stdout` writes one event in each line of the forwarder's
	// log, which the seed's operators can read. There can be one `stdout` output, and it has no URL, token or CA.
	Type AuditOutputType `json:"type"`
	// URL is required for `splunk` and `https`. It has the form `https://host[:port][/path]`, without credentials or a
	// query. Redirects are not followed.
	URL string `json:"url,omitempty"`
	// Index is the index of a `splunk` output. Without it, the token's default applies.
	Index string `json:"index,omitempty"`
	// TokenResourceName names a Secret in the Shoot's `spec.resources`, whose key `token` has at most 8 KiB. A `splunk`
	// output requires it, and sends `Authorization: Splunk <token>`. An `https` output sends `Authorization: Bearer
	// <token>`. A changed token applies with the shoot's next reconcile.
	TokenResourceName string `json:"tokenResourceName,omitempty"`
	// CAResourceName names a Secret or ConfigMap in `spec.resources`, whose key `ca.crt` has at most 64 KiB. It replaces
	// the public CAs. A changed CA applies with the shoot's next reconcile.
	CAResourceName string `json:"caResourceName,omitempty"`
}

// AuditOutputType is the protocol of an output.
type AuditOutputType string

const (
	// AuditOutputStdout writes JSON lines to the forwarder's log.
	AuditOutputStdout AuditOutputType = "stdout"
	// AuditOutputSplunk posts to Splunk's HTTP Event Collector.
	AuditOutputSplunk AuditOutputType = "splunk"
	// AuditOutputHTTPS posts JSON lines.
	AuditOutputHTTPS AuditOutputType = "https"
)

// AuditStatus is the providerStatus of the Extension metal-audit.
//
// +kubebuilder:object:root=true
type AuditStatus struct {
	metav1.TypeMeta `json:",inline"`

	// ReadyReplicas is how many forwarders were ready when the last reconcile ended.
	ReadyReplicas int32 `json:"readyReplicas"`
	// Version is the version of the provider that ran the last reconcile.
	Version string `json:"version"`
	// BrokenOutputs are those whose token or CA the last reconcile could not use. Only the mode batch goes on without them.
	// +optional
	BrokenOutputs []BrokenAuditOutput `json:"brokenOutputs,omitempty"`
}

// BrokenAuditOutput is an output whose token or CA is missing or unusable.
type BrokenAuditOutput struct {
	// Name is the output's name.
	Name string `json:"name"`
	// Message gives the cause, and says whether the output still gets events.
	Message string `json:"message"`
}
