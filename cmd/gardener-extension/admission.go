package main

import (
	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/cmd/gardener-extension/app/admission"
)

func newAdmissionCommand() *cobra.Command {
	return serving(admission.New(), &cobra.Command{
		Use:     "admission",
		Short:   "Run the webhooks that default and validate a garden's objects",
		Example: "  DEFAULTER_PODSCIDR=10.64.0.0/12 gardener-extension admission --kubeconfig garden.yaml --webhook-config-namespace garden",
	})
}
