package metalsim_test

import (
	"errors"
	"net/http"
	"time"

	metalgo "github.com/metal-stack/metal-go"
	"github.com/metal-stack/metal-go/api/models"
	"github.com/metal-stack/security"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func signed(method, authType, key string, age time.Duration) map[string]string {
	signer := security.NewHMACAuth(authType, []byte(key))
	return signer.AuthHeaders(method, time.Now().Add(-age))
}

var _ = Describe("Authentication", func() {
	var l lab

	get := func(path string, headers map[string]string) rawReply {
		return send(http.MethodGet, l.URL()+"/v1"+path, "", headers)
	}
	as := func(option metalgo.ClientOption) lab {
		return lab{l.Simulator, must(metalgo.NewClient(l.URL(), option))}
	}

	BeforeEach(func() {
		l = stockedLab()
		for _, authType := range []string{metalsim.AuthTypeView, metalsim.AuthTypeEdit, metalsim.AuthTypeAdmin} {
			l.AddHMACKey(authType, "key-"+authType)
		}
	})

	It("accepts several keys per type, each until it is removed", func() {
		l.AddHMACKey(metalsim.AuthTypeView, "second")
		first, second := as(metalgo.HMACAuth("key-Metal-View", metalsim.AuthTypeView)), as(metalgo.HMACAuth("second", metalsim.AuthTypeView))
		Expect(first.listNetworks()).NotTo(BeEmpty())
		Expect(second.listNetworks()).NotTo(BeEmpty())

		l.RemoveHMACKey(metalsim.AuthTypeView, "second")
		Expect(first.listNetworks()).NotTo(BeEmpty())
		Expect(errorOf(second.listNetworks())).To(beRefused(403, "Wrong HMAC found"))
	})

	It("refuses the key of another type", func() {
		Expect(errorOf(as(metalgo.HMACAuth("key-Metal-View", metalsim.AuthTypeAdmin)).listNetworks())).To(beRefused(403, "Wrong HMAC found"))
	})

	It("refuses a signature for another method", func() {
		Expect(get("/network", signed(http.MethodPost, metalsim.AuthTypeView, "key-Metal-View", 0)).Body).To(ContainSubstring("Wrong HMAC found"))
	})

	DescribeTable("judges a signature's date by its type",
		func(authType string, age time.Duration, status int, text string) {
			reply := get("/network", signed(http.MethodGet, authType, "key-"+authType, age))
			Expect(reply).To(And(HaveField("Status", status), HaveField("Body", ContainSubstring(text))))
		},
		Entry("view, stale", metalsim.AuthTypeView, 31*time.Second, 403, "too old"),
		Entry("edit, stale", metalsim.AuthTypeEdit, 31*time.Second, 403, "too old"),
		Entry("admin, equally old", metalsim.AuthTypeAdmin, 31*time.Second, 200, internet),
		Entry("admin, stale", metalsim.AuthTypeAdmin, 91*time.Second, 403, "too old"),
		Entry("from the future", metalsim.AuthTypeView, -time.Hour, 200, internet),
	)

	DescribeTable("grants by role",
		func(option metalgo.ClientOption, granted int) {
			l.AddToken("none", metalsim.RoleNone)
			l.AddToken("edit", metalsim.RoleEdit)
			worker := must(l.allocateMachine(machineIn(*l.privateNetwork(partitionID).ID)))
			user := as(option)

			viewEditAdmin := []error{
				errorOf(user.listNetworks()),
				errorOf(user.allocateIP(ipIn(internet))),
				errorOf(user.updateMachine(models.V1MachineUpdateRequest{ID: worker.ID})),
			}
			Expect(errors.Join(viewEditAdmin[:granted]...)).To(Succeed())
			for _, err := range viewEditAdmin[granted:] {
				Expect(err).To(beRefused(403, "you are not member in one of"))
			}
		},
		Entry("a token without a role", metalgo.BearerToken("none"), 0),
		Entry("the view key", metalgo.HMACAuth("key-Metal-View", metalsim.AuthTypeView), 1),
		Entry("the edit key", metalgo.HMACAuth("key-Metal-Edit", metalsim.AuthTypeEdit), 2),
		Entry("an edit token", metalgo.BearerToken("edit"), 2),
		Entry("the admin key", metalgo.HMACAuth("key-Metal-Admin", metalsim.AuthTypeAdmin), 3),
	)

	It("shows the catalogue to callers without a role, but not to anonymous ones", func() {
		l.AddToken("none", metalsim.RoleNone)
		for _, path := range []string{"/image", "/size", "/partition"} {
			Expect(get(path, bearer("none")).Status).To(Equal(200), path)
			Expect(get(path, nil).Status).To(Equal(403), path)
		}
	})

	It("answers strangers with a bare string, from which metal-go cannot tell the status", func() {
		l.AddHMACKey("Metal-Other", "key")
		l.AddForeignToken("foreign", "acme")

		Expect(get("/network", nil)).To(Equal(rawReply{403, "application/json", `"tenant  not allowed"`}))
		Expect(get("/network", bearer("foreign")).Body).To(Equal(`"tenant acme not allowed"`))
		Expect(errorOf(as(metalgo.HMACAuth("key", "Metal-Other")).listNetworks())).To(MatchError(ContainSubstring("endpoint did not return a json response")))
	})

	It("refuses a removed token", func() {
		l.RemoveToken(adminToken)
		Expect(errorOf(as(metalgo.BearerToken(adminToken)).listNetworks())).To(beRefused(403, "invalid token"))
	})

	It("serves health and version to anonymous callers, but not to a wrong HMAC", func() {
		for _, path := range []string{"/health", "/version"} {
			Expect(get(path, nil).Status).To(Equal(200), path)
			Expect(get(path, signed(http.MethodGet, metalsim.AuthTypeAdmin, "wrong", 0)).Status).To(Equal(403), path)
		}
	})
})
