// Package metalroles holds chart values as metal-stack's Ansible roles write them, for the example CloudProfile.
package metalroles

import _ "embed"

var (
	// ProviderValues name every image in the registry mirror.example.com. More keys can be appended as lines.
	//
	//go:embed provider.yaml
	ProviderValues string
	// AdmissionValues go to both of admission's charts.
	//
	//go:embed admission.yaml
	AdmissionValues string
)
