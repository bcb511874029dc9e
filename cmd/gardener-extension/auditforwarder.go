package main

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
)

func newAuditForwarderCommand() *cobra.Command {
	return serving(auditforwarder.New(os.Stdout, os.Stderr), &cobra.Command{
		Use:     auditforwarder.CommandName,
		Short:   "Forward the audit events of a shoot's API server",
		Example: "  gardener-extension audit-forwarder --config-file config.json --tls-cert-file tls.crt --tls-private-key-file tls.key --client-ca-file ca.crt",
		PreRun:  func(*cobra.Command, []string) { debug.SetMemoryLimit(auditforwarder.MemoryLimit) },
	})
}
