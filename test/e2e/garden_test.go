package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardencoreclient "github.com/gardener/gardener/pkg/client/core/clientset/versioned/typed/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

var _ = Describe("A Shoot in the garden", long, func() {
	It("is created, edited and deleted from there, shows its progress, has Bastions, and hides its key from its owner", func(ctx SpecContext) {
		garden, err := landscape.AddGarden(ctx)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(garden.Stop)
		Expect(list(ctx, landscape.Seed, &corev1.PodList{}, client.InNamespace(landscape.Provider.Namespace)).Items).To(ConsistOf(HaveField("Name", landscape.Provider.Pod.Name)))
		files := smallShootFiles()
		object, move := files.Shoot, startKeyMove(ctx, garden, files)
		row := printedRow(garden, client.ObjectKeyFromObject(object))

		By("applying it while metal-api refuses the credentials")
		recoverAPI := inject(metalsim.AllocateNetwork, 0, metalsim.Error(http.StatusForbidden, "not allowed"))
		Expect(garden.Apply(ctx, files.Objects()...)).To(Succeed())
		Expect(garden.Await(ctx, object)).To(MatchError(ContainSubstring("not allowed")))
		Eventually(ctx, row).Should(And(HaveKeyWithValue("Last Operation", HavePrefix("Create Failed")), HaveKeyWithValue("Status", "unhealthy")))
		Expect(object.Status.LastErrors).To(ConsistOf(HaveField("Codes", ConsistOf(gardencorev1beta1.ErrorInfraUnauthenticated))))

		By("asking for a retry")
		recoverAPI()
		Expect(garden.Client.Patch(ctx, object, kube.MergePatch(`{"metadata":{"annotations":{"gardener.cloud/operation":"retry"}}}`))).To(Succeed())
		Eventually(ctx, row).Should(HaveKeyWithValue("Last Operation", MatchRegexp(`^Create Processing \([1-9]\d%\)$`)))
		Expect(garden.Await(ctx, object)).To(Succeed())
		// The flow waits for the conditions one after the other, so an earlier one may be false again at its end.
		Eventually(ctx, row).Should(And(
			HaveKeyWithValue("Last Operation", "Create Succeeded (100%)"),
			HaveKeyWithValue("Status", "healthy"),
			HaveKeyWithValue("Nodes", "True"),
		))
		shoot := &testShoot{Shoot: garden.InSeed(object), sandbox: landscape, project: "project-" + object.Name}
		Expect(object.Status.TechnicalID).To(Equal(shoot.Namespace))
		Expect(shoot.networks()).To(ConsistOf(HaveField("Prefixes", ContainElement(*object.Spec.Networking.Nodes))))
		allocated, firewalls := shoot.workerAllocations(), shoot.machines("firewall")
		Expect(allocated).To(HaveLen(2))

		By("reading gardenlet's conditions on the provider's installation")
		condition := func(name gardencorev1beta1.ConditionType, status gardencorev1beta1.ConditionStatus) OmegaMatcher {
			return And(HaveField("Type", name), HaveField("Status", status))
		}
		Eventually(ctx, func(ctx context.Context) []gardencorev1beta1.ControllerInstallation {
			return list(ctx, garden.Client, &gardencorev1beta1.ControllerInstallationList{}, client.MatchingFields{gardencore.RegistrationRefName: metalv1alpha1.ExtensionName}).Items
		}).Should(ConsistOf(HaveField("Status.Conditions", ConsistOf(
			condition("Valid", "True"), condition("Installed", "True"), condition("Healthy", "True"), condition("Progressing", "False"), condition("Required", "True"),
		))))

		By("asking for two Bastions, as gardenctl does, and deleting one")
		fixture.ServeNode(shoot.NodeSSH.Address())
		first, second := newGardenBastion(ctx, garden, shoot), newGardenBastion(ctx, garden, shoot)
		first.expectToLeadToNode(ctx)
		second.expectToLeadToNode(ctx)
		Expect(garden.Client.Delete(ctx, first.Bastion)).To(Succeed())

		By("naming the partition as the pool's zone, adding a machine, moving to a new key in an InternalSecret, and asking for maintenance")
		Expect(object.Status.LastMaintenance).To(BeNil())
		patch := client.MergeFrom(object.DeepCopy())
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, "gardener.cloud/operation", "maintain")
		pool := &object.Spec.Provider.Workers[0]
		pool.Zones, pool.Minimum = []string{partition}, 3
		object.Spec.CredentialsBindingName = &move.newBinding
		Expect(garden.Client.Patch(ctx, object, patch)).To(Succeed())
		Eventually(ctx, func() (*gardencorev1beta1.Shoot, error) { return object, garden.Await(ctx, object) }).Should(
			HaveField("Status.LastMaintenance", HaveValue(HaveField("State", gardencorev1beta1.LastOperationStateSucceeded))),
		)
		Expect(row(ctx)).To(HaveKeyWithValue("Last Operation", "Reconcile Succeeded (100%)"))
		Expect(shoot.workerAllocations()).To(And(HaveLen(3), ContainElements(allocated)))
		Expect(shoot.machines("firewall")).To(ConsistOf(HaveField("Allocation.Allocationuuid", firewalls[0].Allocation.Allocationuuid)))
		first.expectGone(ctx)

		By("withdrawing the old key, and searching for both keys")
		move.finish(ctx)
		move.expectKeysHiddenFromOwner(ctx, shoot)

		By("deleting it together with all that it uses, and its other Bastion")
		Expect(garden.Client.Delete(ctx, object)).To(MatchError(ContainSubstring("confirmation.gardener.cloud/deletion")))
		Expect(gardenerutils.ConfirmDeletion(ctx, garden.Client, object)).To(Succeed())
		for _, each := range files.Objects() {
			Expect(garden.Client.Delete(ctx, each)).To(Succeed())
		}
		Eventually(ctx, row).Should(HaveKeyWithValue("Last Operation", HavePrefix("Delete Processing")))
		Expect(garden.Await(ctx, object)).To(Succeed())

		second.expectGone(ctx)
		shoot.expectNothingLeft()
		Expect(landscape.Seed.Get(ctx, client.ObjectKey{Name: shoot.Namespace}, &corev1.Namespace{})).To(Satisfy(apierrors.IsNotFound))
		for _, each := range files.Objects() {
			// gardener-controller-manager has backed off while the Shoot was there. An edit makes it look again at once.
			Expect(client.IgnoreNotFound(garden.Client.Patch(ctx, each, kube.MergePatch(`{"metadata":{"labels":{"unused":"true"}}}`)))).To(Succeed())
		}
		for _, each := range files.Objects() {
			Eventually(ctx, func() error { return garden.Client.Get(ctx, client.ObjectKeyFromObject(each), each) }).Should(Satisfy(apierrors.IsNotFound))
		}
	})
})

// printedRow polls what `kubectl get shoot -o wide` prints, by column.
func printedRow(garden *sandbox.Garden, key client.ObjectKey) func(context.Context) (map[string]string, error) {
	api := gardencoreclient.NewForConfigOrDie(garden.Config).RESTClient()
	return func(ctx context.Context) (map[string]string, error) {
		reply, err := api.Get().Namespace(key.Namespace).Resource("shoots").Name(key.Name).
			SetHeader("Accept", "application/json;as=Table;v=v1;g="+metav1.GroupName).DoRaw(ctx)
		if err != nil {
			return nil, err
		}
		table := &metav1.Table{}
		if err := json.Unmarshal(reply, table); err != nil {
			return nil, err
		}
		row := map[string]string{}
		for i, column := range table.ColumnDefinitions {
			row[column.Name] = fmt.Sprint(table.Rows[0].Cells[i])
		}
		return row, nil
	}
}
