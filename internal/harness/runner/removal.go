package runner

import (
	"context"
	"fmt"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// aboutToGo matches a pod that is deleted and has ended, and that no finalizer holds. Its kubelet removes it in a
// request of its own, a moment after it has reported the end.
var aboutToGo = scenario.Condition{
	Kind: "Pod",
	CEL: "has(self.metadata.deletionTimestamp) && !has(self.metadata.finalizers) && " +
		"self.status.phase in ['Succeeded', 'Failed']",
}

// awaitRemovals keeps an arm from ending in that moment, so that timing does not decide which pods its end state has.
func (t *trial) awaitRemovals(ctx context.Context) error {
	if t.machineIsDown() {
		return nil
	}

	for {
		_, changed := t.recorder.Snapshot()
		pods := t.matching(aboutToGo)
		if len(pods) == 0 {
			return nil
		}

		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("the kubelet never removed pod %s: %w", pods[0].Name, context.Cause(ctx))
		}
	}
}
