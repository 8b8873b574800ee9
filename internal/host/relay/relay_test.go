package relay_test

import (
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/host/relay"
)

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// toEcho relays a listener to a server that returns what it is sent.
func toEcho(t *testing.T, listener net.Listener) *relay.Relay {
	server := listen(t)
	go func() {
		for {
			conn, err := server.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()

	line := relay.New(listener, relay.To("tcp", server.Addr().String()))
	t.Cleanup(func() { _ = line.Close() })
	return line
}

func dial(t *testing.T, line *relay.Relay) net.Conn {
	conn, err := net.Dial("tcp", line.Addr())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = conn.Close() })

	NewWithT(t).Expect(conn.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	return conn
}

func echo(conn net.Conn) (string, error) {
	if _, err := io.WriteString(conn, "ping"); err != nil {
		return "", err
	}
	reply := make([]byte, len("ping"))
	_, err := io.ReadFull(conn, reply)
	return string(reply), err
}

func TestACutDropsOldAndNewConnectionsUntilItIsMended(t *testing.T) {
	g, line := NewWithT(t), toEcho(t, listen(t))
	old := dial(t, line)
	g.Expect(echo(old)).To(Equal("ping"))

	line.Cut()
	g.Expect(io.ReadAll(old)).To(BeEmpty())
	g.Expect(io.ReadAll(dial(t, line))).To(BeEmpty())

	line.Mend()
	mended := dial(t, line)
	g.Expect(echo(mended)).To(Equal("ping"))

	line.Mend()
	g.Expect(line.Close()).To(Succeed())
	g.Expect(io.ReadAll(mended)).To(BeEmpty(), "a second Mend does not hide a connection from the next cut")
}

// failingListener fails its first calls of Accept.
type failingListener struct {
	net.Listener
	failures []error
}

func (l *failingListener) Accept() (net.Conn, error) {
	if len(l.failures) == 0 {
		return l.Listener.Accept()
	}
	err := l.failures[0]
	l.failures = l.failures[1:]
	return nil, os.NewSyscallError("accept", err)
}

func TestARelayOutlivesErrorsOfAccept(t *testing.T) {
	listener := &failingListener{Listener: listen(t), failures: []error{syscall.EMFILE, syscall.ENOBUFS}}

	NewWithT(t).Expect(echo(dial(t, toEcho(t, listener)))).To(Equal("ping"))
}
