package local

import (
	"context"
	"net"
	"os"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/host/pki"
	"github.com/sparkgap/sparkgap/internal/host/relay"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// One certificate serves etcd and the API server, signs service account tokens, and is every component's identity.
const (
	caFile   = "ca.crt"
	certFile = "cluster.crt"
	keyFile  = "cluster.key"
)

func (c *Cluster) writeCredentials() error {
	ca, err := pki.NewAuthority("sparkgap local cluster")
	if err != nil {
		return err
	}
	pair, err := ca.Issue("sparkgap", "system:masters")
	if err != nil {
		return err
	}

	c.config = &rest.Config{
		TLSClientConfig: rest.TLSClientConfig{CAData: ca.Cert, CertData: pair.Cert, KeyData: pair.Key},
		QPS:             -1,
	}
	for name, data := range map[string][]byte{caFile: ca.Cert, certFile: pair.Cert, keyFile: pair.Key} {
		if err := os.WriteFile(c.path(name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// startRelay writes a kubeconfig that reaches the API server through a relay of its own. The relay holds connections
// until the API server is up, which spares a component its back-off.
func (c *Cluster) startRelay(kubeconfig string) (*relay.Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}

	dial := relay.To("tcp", strings.TrimPrefix(c.config.Host, "https://"))
	line := relay.New(listener, func(ctx context.Context) (net.Conn, error) {
		select {
		case <-c.serving:
		case <-ctx.Done():
		}
		return dial(ctx)
	})
	c.cleanups.Push(func() error {
		_ = line.Close() // A released node's relay is closed already.
		return nil
	})

	config := c.Config()
	config.Host = "https://" + line.Addr()
	data, err := kube.Kubeconfig(config, "")
	if err != nil {
		return nil, err
	}
	return line, os.WriteFile(kubeconfig, data, 0o600)
}
