package bastion

import (
	"context"
	"fmt"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/extensions"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ResumeRecordDeletions asks again for the deletion of former Bastions' DNSRecords. DNS extensions drop that request
// while a shoot is failed, and a record that stays would block the deletion of its namespace.
func ResumeRecordDeletions(ctx context.Context, seed client.Client, namespace string) error {
	records := &extensionsv1alpha1.DNSRecordList{}
	if err := seed.List(ctx, records, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the DNSRecords: %w", err)
	}
	for _, record := range records.Items {
		if record.DeletionTimestamp != nil && strings.HasPrefix(record.Name, namePrefix) {
			if err := extensions.DeleteExtensionObject(ctx, seed, &record); err != nil {
				return fmt.Errorf("deleting DNSRecord %s: %w", record.Name, err)
			}
		}
	}
	return nil
}
