package bastion

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/dnsrecord"
	"github.com/gardener/gardener/pkg/extensions"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// reconcileDNSRecord returns the DNS name once it is published. The name is empty if the Bastion gets none.
func (o *operation) reconcileDNSRecord(ctx context.Context, ip string) (string, error) {
	if !o.Config.DNS.Enabled {
		_, err := o.deleteDNSRecord(ctx)
		return "", err
	}
	record := &extensionsv1alpha1.DNSRecord{}
	if err := o.liveSeed.Get(ctx, o.key, record); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	// DNS extensions do not serve a failed shoot. The IP is all that gardenctl needs.
	if health.CheckExtensionObject(record) != nil && (extensionscontroller.IsFailed(o.cluster) || record.Status.LastError != nil) {
		o.log.Info("Going without a DNS name, since the shoot or its DNS provider has failed")
		return "", nil
	}
	if !slices.Equal(record.Spec.Values, []string{ip}) {
		return "", o.requestDNSRecord(ctx, ip)
	}
	if err := health.CheckExtensionObject(record); err != nil {
		return "", o.waitFor("the DNS record: %w", err)
	}
	return record.Spec.Name, nil
}

func (o *operation) requestDNSRecord(ctx context.Context, ip string) error {
	external := &extensionsv1alpha1.DNSRecord{}
	key := client.ObjectKey{Namespace: o.key.Namespace, Name: o.cluster.Shoot.Name + "-" + v1beta1constants.DNSRecordExternalName}
	if err := o.seed.Get(ctx, key, external); apierrors.IsNotFound(err) {
		o.log.Info("Publishing no DNS name, since Gardener does not manage the shoot's domain")
		return nil
	} else if err != nil {
		return fmt.Errorf("reading the API server's DNSRecord: %w", err)
	}
	_, domain, _ := strings.Cut(external.Spec.Name, ".")
	if err := dnsrecord.New(o.log, o.seed, &dnsrecord.Values{
		Namespace:         o.key.Namespace,
		Name:              o.key.Name,
		Type:              external.Spec.Type,
		Class:             external.Spec.Class,
		SecretName:        external.Spec.SecretRef.Name,
		UseExistingSecret: true,
		Zone:              external.Spec.Zone,
		TTL:               external.Spec.TTL,
		DNSName:           o.key.Name + "." + domain,
		RecordType:        extensionsv1alpha1.DNSRecordTypeA,
		Values:            []string{ip},
		AnnotateOperation: true,
	}, time.Second, 0, 0, nil).Deploy(ctx); err != nil {
		return fmt.Errorf("requesting the DNS record: %w", err)
	}
	return o.waitFor("the DNS record")
}

// deleteDNSRecord requests the deletion, and does not wait for it.
func (o *operation) deleteDNSRecord(ctx context.Context) (gone bool, err error) {
	record := &extensionsv1alpha1.DNSRecord{}
	if err := o.liveSeed.Get(ctx, o.key, record); err != nil {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	if record.DeletionTimestamp != nil {
		return false, nil
	}
	return false, extensions.DeleteExtensionObject(ctx, o.seed, record)
}
