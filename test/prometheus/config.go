package prometheus

import (
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
)

// These types are the part of Prometheus' configuration file that the translation fills.
type (
	config struct {
		Global    map[string]string `json:"global"`
		RuleFiles []string          `json:"rule_files,omitempty"`
		Jobs      []job             `json:"scrape_configs"`
	}
	job struct {
		httpClient

		Name              string              `json:"job_name"`
		Scheme            string              `json:"scheme,omitempty"`
		Path              string              `json:"metrics_path,omitempty"`
		Params            map[string][]string `json:"params,omitempty"`
		HonorLabels       *bool               `json:"honor_labels,omitempty"`
		HonorTimestamps   *bool               `json:"honor_timestamps,omitempty"`
		Static            []targets           `json:"static_configs,omitempty"`
		Relabelings       []relabeling        `json:"relabel_configs,omitempty"`
		MetricRelabelings []relabeling        `json:"metric_relabel_configs,omitempty"`

		TargetLimit           *int64                 `json:"target_limit,omitempty"`
		SampleLimit           *int64                 `json:"sample_limit,omitempty"`
		LabelLimit            *int64                 `json:"label_limit,omitempty"`
		LabelNameLengthLimit  *int64                 `json:"label_name_length_limit,omitempty"`
		LabelValueLengthLimit *int64                 `json:"label_value_length_limit,omitempty"`
		BodySizeLimit         *monitoringv1.ByteSize `json:"body_size_limit,omitempty"`
	}
	httpClient struct {
		Token string    `json:"bearer_token,omitempty"`
		TLS   tlsConfig `json:"tls_config"`
	}
	tlsConfig struct {
		InsecureSkipVerify *bool `json:"insecure_skip_verify,omitempty"`
	}
	targets struct {
		Addresses []string          `json:"targets"`
		Labels    map[string]string `json:"labels,omitempty"`
	}
	relabeling struct {
		Action       string                   `json:"action,omitempty"`
		SourceLabels []monitoringv1.LabelName `json:"source_labels,omitempty"`
		Separator    *string                  `json:"separator,omitempty"`
		Regex        string                   `json:"regex,omitempty"`
		TargetLabel  string                   `json:"target_label,omitempty"`
		Replacement  *string                  `json:"replacement,omitempty"`
	}
)
