package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sparkgap/sparkgap/clusters"
)

const tmpfsMagic = 0x01021994

func (n *node) Stop(context.Context) (clusters.Undo, error) {
	n.kubelet.stop()

	return func(ctx context.Context) error {
		if err := n.register(ctx); err != nil {
			return err
		}
		return n.kubelet.start()
	}, nil
}

func (n *node) Partition(context.Context) (clusters.Undo, error) {
	n.relay.Cut()

	return func(context.Context) error {
		n.relay.Mend()
		return nil
	}, nil
}

// FillDisk reaches the node's tmpfs through the kubelet's /proc entry. It leaves a twentieth free: that is past the
// eviction threshold, and lets the kubelet go on writing.
func (n *node) FillDisk(context.Context) (clusters.Undo, error) {
	pid := n.kubelet.pid()
	if pid == 0 {
		return nil, fmt.Errorf("cannot fill the disk of %s while it is stopped", n.name)
	}

	root := fmt.Sprintf("/proc/%d/root%s", pid, kubeletRoot)
	var disk syscall.Statfs_t
	if err := syscall.Statfs(root, &disk); err != nil {
		return nil, err
	}
	if disk.Type != tmpfsMagic {
		return nil, fmt.Errorf("%s is not the node's own tmpfs: refusing to fill it", root)
	}

	filler := filepath.Join(root, "filler")
	blocks := int64(disk.Bavail) - int64(disk.Blocks)/20
	size := blocks * int64(disk.Bsize) //nolint:unconvert // Bsize differs by platform.
	if err := os.WriteFile(filler, make([]byte, max(0, size)), 0o600); err != nil {
		return nil, err
	}

	return func(context.Context) error {
		if n.kubelet.pid() != pid {
			return nil // The tmpfs ended with that kubelet.
		}
		return os.Remove(filler)
	}, nil
}
