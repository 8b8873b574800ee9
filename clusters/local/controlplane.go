package local

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/internal/host/proc"
)

var controllers = []string{
	"pod-garbage-collector-controller", "garbage-collector-controller", "node-lifecycle-controller",
	"taint-eviction-controller", "serviceaccount-controller", "root-ca-certificate-publisher-controller",
	"namespace-controller", "disruption-controller", "resourcequota-controller",
	"persistentvolumeclaim-protection-controller", "clusterrole-aggregation-controller",
	"deployment-controller", "replicaset-controller", "job-controller",
}

func (c *Cluster) runBinary(name string, args ...string) (*component, error) {
	return c.run(name, func(log string) (*proc.Process, error) {
		return proc.Start(command(filepath.Join(c.binDir, name), args...), log)
	})
}

func (c *Cluster) startAPIServer() error {
	port, reservation, err := proc.ReservePort()
	if err != nil {
		return err
	}
	c.cleanups.Push(reservation.Close)

	c.config.Host = fmt.Sprintf("https://127.0.0.1:%d", port)
	c.client, err = kubernetes.NewForConfig(c.config)
	if err != nil {
		return err
	}

	ca, cert, key := c.path(caFile), c.path(certFile), c.path(keyFile)
	flags := []string{
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprintf("--secure-port=%d", port),
		"--tls-cert-file=" + cert, "--tls-private-key-file=" + key, "--client-ca-file=" + ca,
		"--etcd-servers=" + c.etcd.url(), "--etcd-cafile=" + ca, "--etcd-certfile=" + cert, "--etcd-keyfile=" + key,
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + key, "--service-account-signing-key-file=" + key,
		"--authorization-mode=RBAC", "--anonymous-auth=false", "--allow-privileged",
		"--service-cluster-ip-range=10.96.0.0/16", "--endpoint-reconciler-type=none",
		"--enable-priority-and-fairness=false", "--profiling=false",
		// Services have no endpoints, so the API server cannot dial them.
		"--enable-aggregator-routing",
	}
	c.apiServer, err = c.runBinary("kube-apiserver", append(flags, c.sparkFlags()...)...)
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

// answers returns a check that the API server serves a path.
func (c *Cluster) answers(path string) func(context.Context) error {
	return func(ctx context.Context) error {
		request := c.client.Discovery().RESTClient().Get().AbsPath(path).MaxRetries(0)
		if err := request.Do(ctx).Error(); err != nil {
			return fmt.Errorf("the API server is not ready: %w", err)
		}
		return nil
	}
}

// controlPlaneFlags adds the flags that the scheduler and the controller manager share.
func (c *Cluster) controlPlaneFlags(flags ...string) []string {
	return append(flags, "--kubeconfig="+c.path("kubeconfig"), "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=1000", "--kube-api-burst=1000")
}

func (c *Cluster) startScheduler() error {
	if _, err := c.startRelay(c.path("kubeconfig")); err != nil {
		return err
	}

	_, err := c.runBinary("kube-scheduler", c.controlPlaneFlags()...)
	return err
}

func (c *Cluster) startControllerManager() (err error) {
	enabled := strings.Join(controllers, ",")
	if c.spark != nil {
		enabled += ",persistentvolume-binder-controller"
	}

	c.controllerManager, err = c.runBinary("kube-controller-manager", c.controlPlaneFlags(
		"--controllers="+enabled, "--root-ca-file="+c.path(caFile),
		"--flex-volume-plugin-dir="+c.path("plugins"),
		// Deleting a namespace takes a hundred requests, which should not crowd out the arms that still run.
		"--concurrent-namespace-syncs=1",
		// A lost node is noticed in seconds, and however many arms have lost theirs.
		"--node-monitor-period=1s", "--node-monitor-grace-period=15s",
		"--unhealthy-zone-threshold=1", "--node-eviction-rate=100",
	)...)
	return err
}

// RestartControllerManager has the garbage collector learn at once of the CRDs that are there. By itself it looks for
// new ones twice a minute, and until then leaves the dependants of a deleted custom resource.
func (c *Cluster) RestartControllerManager() error {
	c.controllerManager.stop()
	return c.controllerManager.start()
}
