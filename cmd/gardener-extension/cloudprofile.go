package main

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/cloudprofile"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/credentials"
)

func newCloudProfileCommand() *cobra.Command {
	var options cloudprofile.Options
	command := &cobra.Command{
		Use:   "cloudprofile --endpoint URL --kubernetes-version VERSION --firewall-controller-version VERSION",
		Short: "Print a CloudProfile with the partitions, sizes and images of a metal-api",
		Long: `Print a CloudProfile with the partitions, sizes and images of a metal-api. It only reads.

Credentials come from METAL_AUTH_TOKEN or METAL_AUTH_HMAC. For a key other than the admin's, set
METAL_AUTH_HMAC_AUTH_TYPE to Metal-View or Metal-Edit. Flags for lists can be repeated, or take commas.

What is left out or changed is said on standard error. On any failure it prints no profile, and exits with 2.`,
		Example: `  export METAL_AUTH_HMAC_AUTH_TYPE=Metal-View METAL_AUTH_HMAC="$(cat view.key)"
  gardener-extension cloudprofile --endpoint https://metal-api.example.com/metal --region north \
    --kubernetes-version 1.34.3,1.35.4=preview --firewall-controller-version v2.5.0 > cloudprofile.yaml`,
		RunE: func(command *cobra.Command, args []string) error {
			// The argument is not quoted: it may be a URL with a password.
			if len(args) > 0 {
				return errors.New("unexpected argument; name metal-api with --endpoint, and separate the values of a list with commas")
			}
			access, err := credentials.FromEnv(os.Getenv)
			if err != nil {
				return err
			}
			result, err := cloudprofile.Generate(command.Context(), options, access, time.Now())
			for _, note := range result.Notes {
				command.PrintErrln("Note:", note)
			}
			if err != nil {
				return err
			}
			_, err = command.OutOrStdout().Write(result.YAML)
			return err
		},
	}
	command.Flags().SortFlags = false
	options.AddFlags(command.Flags())
	return command
}
