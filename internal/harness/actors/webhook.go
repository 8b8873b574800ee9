package actors

import (
	"context"
	"crypto/tls"
	"net"
	"path/filepath"
	"strings"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/confine"
	"github.com/sparkgap/sparkgap/internal/host/relay"
	"github.com/sparkgap/sparkgap/internal/host/userns"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// Webhook is a loopback port that leads to an arm's webhook while one runs. The Kubeflow webhook listens on every
// interface and has no flag against that, so it runs in a network namespace that has only loopback.
type Webhook struct {
	*relay.Relay
	socket string
}

// OpenWebhook opens the port. The socket behind it goes into the directory scratch.
func OpenWebhook(scratch string) (*Webhook, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(scratch, "webhook.sock")
	return &Webhook{relay.New(listener, relay.ToUnix(socket)), socket}, nil
}

// URL names the host localhost, which is what the webhook's certificate covers.
func (w *Webhook) URL() string {
	return "https://" + strings.Replace(w.Addr(), "127.0.0.1", "localhost", 1)
}

func prepareWebhook(a *Actor) error {
	proxy := strings.TrimPrefix(a.values[scenario.Master], "https://")
	doors := confine.Doors{InSocket: a.stage.Webhook.socket, InAddress: "127.0.0.1:9443", OutSocket: a.scratch("proxy.sock"), OutAddress: proxy}
	listener, err := relay.ListenUnix(doors.OutSocket)
	if err != nil {
		return err
	}
	a.cleanups = append(a.cleanups, relay.New(listener, relay.To("tcp", proxy)).Close)
	a.env = append(a.env, doors.Env())
	a.isolate = userns.Offline
	a.serving = func(ctx context.Context) error { return kube.Until(ctx, a.stage.Webhook.answers) }
	return nil
}

// answers completes a handshake and sends nothing, so it need not trust the certificate.
func (w *Webhook) answers(ctx context.Context) error {
	conn, err := (&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext(ctx, "tcp", w.Addr())
	if err != nil {
		return err
	}
	_ = conn.Close()
	return nil
}
