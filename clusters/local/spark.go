package local

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/local/internal/hollow"
	"github.com/sparkgap/sparkgap/clusters/local/internal/live"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/java"
	"github.com/sparkgap/sparkgap/internal/host/podnet"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/host/userns"
)

const tokenFile = "tokens.csv"

var _ clusters.Interceptable = (*Cluster)(nil)

// sparkRuntime is what a cluster has on top of the hollow runtime when Spark's containers really run.
type sparkRuntime struct {
	network *podnet.Network
	engine  *live.Engine
}

// startSparkRuntime needs the API server's address, and must come before the first node.
func (c *Cluster) startSparkRuntime(ctx context.Context) error {
	version, err := fetch.SparkVersion(c.sparkHome)
	if err != nil {
		return err
	}
	jre, err := java.FindForSpark(ctx, version)
	if err != nil {
		return err
	}
	home, err := filepath.Abs(c.sparkHome)
	if err != nil {
		return err
	}
	if err := os.Mkdir(c.path("claims"), 0o700); err != nil {
		return err
	}

	var network *podnet.Network
	_, err = c.run("pod-network", func(log string) (*proc.Process, error) {
		if network, err = podnet.Start(log); err != nil {
			return nil, err
		}
		return network.Holder, nil
	})
	if err != nil {
		return err
	}

	engine := live.New(live.Options{
		SparkHome: home,
		JavaHome:  jre.Home(),
		Dir:       c.path("claims"),
		Network:   network,
		APIServer: c.config.Host,
		Client:    c.client,
	})
	c.cleanups.Push(engine.Close)
	c.spark = &sparkRuntime{network: network, engine: engine}
	return nil
}

// Intercept implements clusters.Interceptable. Without Options.SparkHome there is nothing to intercept.
func (c *Cluster) Intercept(namespace string, hook func(*corev1.Pod) clusters.Interception) (stop func()) {
	if c.spark == nil {
		return func() {}
	}
	return c.spark.engine.Intercept(namespace, hook)
}

// prepareForSpark connects a node to the engine, and returns the flags with which its kubelet serves logs. It does so
// on loopback, and only to the API server.
func (n *node) prepareForSpark() (flags []string, err error) {
	engine := n.cluster.spark.engine
	if err := engine.Share(n.dir); err != nil {
		return nil, err
	}

	start := func(
		ctx context.Context, id string, sandbox *cri.PodSandboxStatus, config *cri.ContainerConfig,
	) (hollow.Process, error) {
		return engine.Start(ctx, live.Node{Dir: n.dir, PID: n.kubelet.pid()}, id, sandbox, config)
	}
	n.runtime.Use(hollow.Engine{Image: live.Image, Start: start})

	for _, name := range []string{caFile, certFile, keyFile} {
		if err := os.Link(n.cluster.path(name), filepath.Join(n.dir, name)); err != nil {
			return nil, err
		}
	}

	port, reservation, err := proc.ReservePort()
	if err != nil {
		return nil, err
	}
	n.cluster.cleanups.Push(reservation.Close)

	return []string{
		"--enable-server", "--address=127.0.0.1", fmt.Sprintf("--port=%d", port),
		"--anonymous-auth=false", "--client-ca-file=/run/node/" + caFile,
		"--tls-cert-file=/run/node/" + certFile, "--tls-private-key-file=/run/node/" + keyFile,
		// The engine cannot reopen a log that was rotated.
		"--container-log-max-size=1Ti",
	}, nil
}

// isolate returns a command in the namespaces that a node needs. Where Spark runs, they belong to the user namespace
// of the pods' network, so that a container can join both that network and the node's mounts.
func (c *Cluster) isolate(argv []string) *exec.Cmd {
	if c.spark == nil {
		cmd := command(argv[0], argv[1:]...)
		userns.Isolate(cmd)
		return cmd
	}

	unshare := []string{"unshare", "--mount", "--pid", "--cgroup", "--fork", "--kill-child"}
	argv = slices.Concat(c.spark.network.Enter(), unshare, argv)
	return command(argv[0], argv[1:]...)
}

// useToken puts a token in the place of the client certificate, whose kind of key spark-submit cannot read.
func (c *Cluster) useToken() error {
	c.config.BearerToken, c.config.CertData, c.config.KeyData = rand.Text(), nil, nil
	return os.WriteFile(c.path(tokenFile), []byte(c.config.BearerToken+",sparkgap,sparkgap,system:masters\n"), 0o600)
}

// sparkFlags are the API server's. Only where Spark runs can it dial the kubelets, which it does for logs.
func (c *Cluster) sparkFlags() []string {
	if c.sparkHome == "" {
		return []string{"--kubelet-preferred-address-types=InternalDNS"} // Nodes have no address of this type.
	}
	return []string{
		"--token-auth-file=" + c.path(tokenFile),
		"--kubelet-preferred-address-types=InternalIP", "--kubelet-certificate-authority=" + c.path(caFile),
		"--kubelet-client-certificate=" + c.path(certFile), "--kubelet-client-key=" + c.path(keyFile),
	}
}
