//go:build !unit

package local_test

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"go.uber.org/zap"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

// startCluster returns a cluster that the test may break.
func startCluster(t *testing.T) *local.Cluster {
	cluster, err := local.Start(t.Context(), local.Options{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { NewWithT(t).Expect(cluster.Close()).To(Succeed()) })
	return cluster
}

func awaitFailure(t *testing.T, cluster *local.Cluster) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return cluster.Wait(ctx)
}

// failure returns what has broken the cluster so far.
func failure(cluster *local.Cluster) error {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	return cluster.Wait(ended)
}

func signal(name string, sig syscall.Signal) func(*local.Cluster) error {
	return func(cluster *local.Cluster) error {
		pid := cluster.PID(name)
		if pid == 0 {
			return errors.New("there is no " + name)
		}
		return syscall.Kill(pid, sig)
	}
}

func TestWaitSaysWhatBrokeTheCluster(t *testing.T) {
	for want, breakCluster := range map[string]func(*local.Cluster) error{
		"kubelet-node-1 ended with signal: killed": signal("kubelet-node-1", syscall.SIGKILL),
		"kube-scheduler was suspended":             signal("kube-scheduler", syscall.SIGSTOP),
		"etcd failed: failed to commit tx: input/output error": func(cluster *local.Cluster) error {
			go cluster.EtcdLogger().Panic("failed to commit tx", zap.Error(syscall.EIO))
			return nil
		},
		"etcd stopped": func(cluster *local.Cluster) error {
			cluster.StopEtcd()
			return nil
		},
	} {
		t.Run(want, func(t *testing.T) {
			g, cluster := NewWithT(t), startCluster(t)

			g.Expect(breakCluster(cluster)).To(Succeed())

			g.Expect(awaitFailure(t, cluster)).To(MatchError(ContainSubstring(want)))
		})
	}
}

func TestNodeFaultsAndAReleasedNodeDoNotBreakTheCluster(t *testing.T) {
	cluster := testenv.Cluster(t)
	a := newArm(t, cluster)
	node, release, err := cluster.Node(t.Context())
	a.Expect(err).NotTo(HaveOccurred())

	for _, inject := range []func(context.Context) (clusters.Undo, error){node.FillDisk, node.Partition, node.Stop} {
		undo, err := inject(t.Context())
		a.Expect(err).NotTo(HaveOccurred())
		a.Expect(undo(t.Context())).To(Succeed())
	}
	a.create(newPod("after-the-faults", node.Name(), "hollow/run-for-1ms"))
	a.await("after-the-faults", exited(0))
	a.Expect(release(t.Context())).To(Succeed())

	// Another pod's life gives a false alarm the time to be raised.
	a.create(newPod("after-the-release", "", "hollow/run-for-1s"))
	a.await("after-the-release", exited(0))
	a.Expect(failure(cluster)).To(Succeed())
}
