package kind

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"

	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/host/standin"
)

// LoadImage copies an image from the engine onto every node.
func (c *Cluster) LoadImage(ctx context.Context, image string) error {
	dir, remove, err := proc.TempDir("sparkgap-image-")
	if err != nil {
		return err
	}
	defer func() { _ = remove() }()

	path := filepath.Join(dir, "image.tar")
	if err := proc.Run(ctx, exec.Command(string(c.engine), "save", "--output", path, image)); err != nil {
		return fmt.Errorf("%w\nBuild or pull %s first", err, image)
	}

	archive, err := os.Open(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	return c.LoadArchive(ctx, archive)
}

// LoadArchive loads an image archive onto every node.
func (c *Cluster) LoadArchive(ctx context.Context, archive io.ReadSeeker) error {
	for _, n := range c.nodes {
		if _, err := archive.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := nodeutils.LoadImageArchive(n, archive); err != nil {
			return explain(err)
		}
	}
	return nil
}

func (c *Cluster) loadStandIn(ctx context.Context) error {
	node, err := c.client.CoreV1().Nodes().Get(ctx, c.nodes[0].String(), metav1.GetOptions{})
	if err != nil {
		return err
	}

	var archive bytes.Buffer
	if err := standin.WriteImage(ctx, &archive, node.Status.NodeInfo.Architecture); err != nil {
		return err
	}
	return c.LoadArchive(ctx, bytes.NewReader(archive.Bytes()))
}
