package kind

import (
	"context"
	"fmt"
	"time"

	"github.com/sparkgap/sparkgap/internal/host/engine"
)

const checkPeriod = 2 * time.Second

// Wait implements clusters.Supervised. The cluster breaks when a node's container stops, is paused or is removed.
// What ends inside a container is not seen here: the node starts it again.
func (c *Cluster) Wait(ctx context.Context) error {
	ticker := time.NewTicker(checkPeriod)
	defer ticker.Stop()

	for {
		for _, n := range c.nodes {
			err := checkRunning(ctx, c.engine, n.String())
			if err != nil && ctx.Err() == nil {
				return err
			}
		}

		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

func checkRunning(ctx context.Context, e engine.Engine, container string) error {
	state, err := e.Output(ctx, "container", "inspect", "--format", "{{.State.Status}}", container)
	if err != nil {
		return fmt.Errorf("the container of the node %s cannot be found: %w", container, err)
	}
	if state != "running" {
		return fmt.Errorf("the container of the node %s is %s. '%s logs %[1]s' may say why", container, state, e)
	}
	return nil
}
