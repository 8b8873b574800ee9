package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/host/pki"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/host/relay"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// One certificate serves etcd and the API server, signs service account tokens, and is every component's identity.
const (
	caFile   = "ca.crt"
	certFile = "cluster.crt"
	keyFile  = "cluster.key"
)

var controllers = []string{
	"pod-garbage-collector-controller", "garbage-collector-controller", "node-lifecycle-controller",
	"taint-eviction-controller", "serviceaccount-controller", "root-ca-certificate-publisher-controller",
	"namespace-controller", "disruption-controller", "resourcequota-controller",
	"persistentvolumeclaim-protection-controller", "clusterrole-aggregation-controller",
	"deployment-controller", "replicaset-controller", "job-controller",
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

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
	return errors.Join(
		os.WriteFile(c.path(caFile), ca.Cert, 0o600),
		os.WriteFile(c.path(certFile), pair.Cert, 0o600),
		os.WriteFile(c.path(keyFile), pair.Key, 0o600),
	)
}

func (c *Cluster) binary(name string, args ...string) (*component, error) {
	return c.run(name, func() *exec.Cmd { return exec.Command(filepath.Join(c.binDir, name), args...) })
}

func (c *Cluster) startAPIServer() error {
	etcd, err := c.startEtcd()
	if err != nil {
		return err
	}
	port, reservation, err := proc.ReservePort()
	if err != nil {
		return err
	}
	c.onClose(reservation.Close)
	c.config.Host = fmt.Sprintf("https://127.0.0.1:%d", port)
	if c.client, err = kubernetes.NewForConfig(c.config); err != nil {
		return err
	}
	ca, cert, key := c.path(caFile), c.path(certFile), c.path(keyFile)
	c.apiServer, err = c.binary("kube-apiserver",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprintf("--secure-port=%d", port),
		"--tls-cert-file="+cert, "--tls-private-key-file="+key, "--client-ca-file="+ca,
		"--etcd-servers="+etcd, "--etcd-cafile="+ca, "--etcd-certfile="+cert, "--etcd-keyfile="+key,
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key,
		"--authorization-mode=RBAC", "--anonymous-auth=false", "--allow-privileged",
		"--service-cluster-ip-range=10.96.0.0/16", "--endpoint-reconciler-type=none",
		"--enable-priority-and-fairness=false", "--profiling=false",
		// Services have no endpoints and nodes no address of this type, so the API server can dial neither.
		"--enable-aggregator-routing", "--kubelet-preferred-address-types=InternalDNS",
	)
	return err
}

// RestartAPIServer kills the API server, which ends every watch, and returns when a new one is ready at the same
// address.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.apiServer.stop()
	if err := c.apiServer.start(); err != nil {
		return err
	}
	return c.until(ctx, c.answers("/readyz"))
}

func (c *Cluster) answers(path string) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := c.client.Discovery().RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error(); err != nil {
			return fmt.Errorf("the API server is not ready: %w", err)
		}
		return nil
	}
}

// line writes a kubeconfig that reaches the API server through a relay of its own. The relay holds connections until
// the API server is up, which spares a component its back-off.
func (c *Cluster) line(kubeconfig string) (*relay.Relay, error) {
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
	c.onClose(func() error {
		_ = line.Close() // A released node's line is closed already.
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

func (c *Cluster) controlPlaneFlags(flags ...string) []string {
	return append(flags, "--kubeconfig="+c.path("kubeconfig"), "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=1000", "--kube-api-burst=1000")
}

func (c *Cluster) startScheduler() error {
	if _, err := c.line(c.path("kubeconfig")); err != nil {
		return err
	}
	_, err := c.binary("kube-scheduler", c.controlPlaneFlags()...)
	return err
}

func (c *Cluster) startControllerManager() error {
	_, err := c.binary("kube-controller-manager", c.controlPlaneFlags(
		"--controllers="+strings.Join(controllers, ","), "--root-ca-file="+c.path(caFile),
		"--flex-volume-plugin-dir="+c.path("plugins"),
		// Deleting a namespace takes a hundred requests, which should not crowd out the arms that still run.
		"--concurrent-namespace-syncs=1",
		// A lost node is noticed in seconds, and however many arms have lost theirs.
		"--node-monitor-period=1s", "--node-monitor-grace-period=15s",
		"--unhealthy-zone-threshold=1", "--node-eviction-rate=100",
	)...)
	return err
}
