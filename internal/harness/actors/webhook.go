package actors

import (
	"context"
	"crypto/tls"
	"net"
	"path/filepath"
	"strings"

	"github.com/sparkgap/sparkgap/internal/host/relay"
)

// Webhook is a loopback port that leads to an arm's webhook while one runs. The webhook itself is confined to a
// network namespace, which only a Unix socket can reach.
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

// answers completes a handshake and sends nothing, so it need not trust the certificate.
func (w *Webhook) answers(ctx context.Context) error {
	conn, err := (&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext(ctx, "tcp", w.Addr())
	if err != nil {
		return err
	}
	_ = conn.Close()
	return nil
}
