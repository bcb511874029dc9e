package jumphost_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/jumphost"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inprocess"
)

func TestJumpHost(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Jump host")
}

func echo(connection net.Conn) { _, _ = io.Copy(connection, connection) }

var _ = Describe("The jump host", func() {
	var (
		host             *inprocess.Server
		hostKey, userKey fixture.SSHKey
		node, nodePort   string
	)
	BeforeEach(func() {
		hostKey, userKey, node = fixture.NewSSHKey(), fixture.NewSSHKey(), fixture.Serve("127.0.0.1:0", echo)
		_, nodePort, _ = strings.Cut(node, ":")
	})
	tryStart := func(flags ...string) (err error) {
		host, err = inprocess.Start(func(log io.Writer) inprocess.Command { return jumphost.New(log) }, append([]string{
			"--host-key-file", hostKey.File, "--authorized-key-file", userKey.PublicFile, "--node-network=127.0.0.1/32", "--node-port", nodePort}, flags...)...)
		return err
	}
	start := func(flags ...string) {
		GinkgoHelper()
		Expect(tryStart(flags...)).To(Succeed())
	}
	logInAs := func(user string, method ssh.AuthMethod) (*ssh.Client, error) {
		client, err := ssh.Dial("tcp", host.Address, &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{method}, HostKeyCallback: ssh.FixedHostKey(hostKey.PublicKey())})
		if err == nil {
			DeferCleanup(func() { _ = client.Close() })
		}
		return client, err
	}
	tryLogIn := func() (*ssh.Client, error) { return logInAs("gardener", ssh.PublicKeys(userKey.Signer)) }
	logIn := func() (client *ssh.Client) {
		GinkgoHelper()
		client, err := tryLogIn()
		Expect(err).NotTo(HaveOccurred())
		return client
	}
	linesOf := func(key fixture.SSHKey) func() []string {
		return func() (lines []string) {
			for line := range strings.Lines(host.Output()) {
				if strings.Contains(line, ssh.FingerprintSHA256(key.PublicKey())) {
					lines = append(lines, line)
				}
			}
			return lines
		}
	}

	DescribeTable("carries all bytes both ways, also after the client has ended its side, to", func(name string) {
		start()
		forward, err := logIn().Dial("tcp", name+":"+nodePort)
		Expect(err).NotTo(HaveOccurred())
		sent := bytes.Repeat([]byte(rand.Text()), 200_000)
		go func() {
			_, _ = forward.Write(sent)
			_ = forward.(ssh.Channel).CloseWrite()
		}()
		received, err := io.ReadAll(forward)
		Expect(err).NotTo(HaveOccurred())
		Expect(bytes.Equal(received, sent)).To(BeTrue(), "%d of %d bytes", len(received), len(sent))
		Expect(linesOf(userKey)()).To(HaveExactElements(And(ContainSubstring(`"target":"`+name+":"+nodePort), ContainSubstring(`"address":"`+node))))
	}, Entry("an address", "127.0.0.1"), Entry("a name", "localhost"), Entry("an address in IPv6's form", "[::ffff:127.0.0.1]"))

	It("lets gardenctl check its availability, with the RSA key that gardenctl makes", func() {
		private, err := rsa.GenerateKey(rand.Reader, 2048)
		Expect(err).NotTo(HaveOccurred())
		userKey.Signer, err = ssh.NewSignerFromKey(private)
		Expect(err).NotTo(HaveOccurred())
		Expect(os.WriteFile(userKey.PublicFile, []byte(userKey.Authorized()), 0o600)).To(Succeed())
		start()
		Expect(logIn().Close()).To(Succeed())
		Eventually(linesOf(userKey)).Should(HaveExactElements(ContainSubstring("without forwarding")))
	})

	It("lets in no other key, no other user and no password", func() {
		start()
		other := fixture.NewSSHKey()
		Expect(logInAs("gardener", ssh.PublicKeys(other))).Error().To(MatchError(ContainSubstring("unable to authenticate")))
		Expect(logInAs("root", ssh.PublicKeys(userKey))).Error().To(MatchError(ContainSubstring("unable to authenticate")))
		Expect(logInAs("gardener", ssh.Password(""))).Error().To(MatchError(ContainSubstring("unable to authenticate")))
		Eventually(linesOf(other)).Should(HaveExactElements(ContainSubstring("Refused")))
	})

	It("offers no session, no socket and no reverse forwarding", func() {
		start()
		client := logIn()
		Expect(client.NewSession()).Error().To(MatchError(ContainSubstring("only forwards")))
		Expect(client.Dial("unix", GinkgoT().TempDir()+"/socket")).Error().To(MatchError(ContainSubstring("only forwards")))
		Expect(client.Listen("tcp", "127.0.0.1:0")).Error().To(MatchError(ContainSubstring("denied")))
		_, _, err := client.OpenChannel("direct-tcpip", []byte("nonsense"))
		Expect(err).To(MatchError(ContainSubstring("malformed")))
	})

	It("dials no other port, and judges a name by its address", func() {
		start("--node-network=127.0.0.2/32")
		client := logIn()
		Expect(client.Dial("tcp", fixture.Serve("127.0.0.1:0", echo))).Error().To(MatchError(ContainSubstring("only port " + nodePort)))
		for _, name := range []string{"127.0.0.1", "localhost", "[::ffff:127.0.0.1]"} {
			Expect(client.Dial("tcp", name+":"+nodePort)).Error().To(MatchError(ContainSubstring("outside the node network")))
		}
		Expect(linesOf(userKey)()).To(And(HaveLen(4), HaveEach(ContainSubstring(`"target"`))))
	})

	It("hangs up on a client that does not log in", func() {
		start("--handshake-timeout=100ms")
		socket, err := net.Dial("tcp", host.Address)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(socket.Close)
		Expect(socket.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
		Expect(io.ReadAll(socket)).Error().NotTo(HaveOccurred())
	})

	It("hangs up on an idle client, and on its node", func() {
		hungUp := make(chan struct{})
		noteHangUp := sync.OnceFunc(func() { close(hungUp) })
		node = fixture.Serve("127.0.0.1:0", func(connection net.Conn) {
			echo(connection)
			noteHangUp()
		})
		_, nodePort, _ = strings.Cut(node, ":")
		start("--idle-timeout=500ms")
		// On a busy machine, the client can be idle for that long before it has its forward.
		var client *ssh.Client
		Eventually(func() (err error) {
			if client, err = tryLogIn(); err == nil {
				_, err = client.Dial("tcp", node)
			}
			return err
		}).Should(Succeed())
		Eventually(hungUp).Should(BeClosed())
		Expect(client.Wait()).To(HaveOccurred())
	})

	It("limits connections and forwards, and takes new ones when those end", func() {
		start("--max-connections=1", "--max-forwards=1")
		client := logIn()
		Expect(tryLogIn()).Error().To(HaveOccurred())

		forward, err := client.Dial("tcp", node)
		Expect(err).NotTo(HaveOccurred())
		Expect(client.Dial("tcp", node)).Error().To(MatchError(ContainSubstring("may have 1 forwards")))
		Expect(forward.Close()).To(Succeed())
		Eventually(client.Dial).WithArguments("tcp", node).ShouldNot(BeNil())

		Expect(client.Close()).To(Succeed())
		Eventually(tryLogIn).ShouldNot(BeNil())
	})

	It("ends with its context, whoever is connected", func() {
		start()
		Expect(logIn().Dial("tcp", node)).Error().NotTo(HaveOccurred())
		Expect(host.Stop()).To(Succeed())
	})

	DescribeTable("does not start with", func(flag, message string) {
		Expect(tryStart(flag)).To(MatchError(ContainSubstring(message)))
	},
		Entry("no network", "--node-network=", "are required"),
		Entry("an address for a network", "--node-network=10.0.0.1", "is not a CIDR"),
		Entry("no limit", "--idle-timeout=0", "must be positive"),
		Entry("an empty host key", "--host-key-file="+os.DevNull, "--host-key-file"),
		Entry("an empty authorized key", "--authorized-key-file="+os.DevNull, "holds no public key"),
	)
})
