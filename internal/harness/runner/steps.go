package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/chaos/chaosmesh"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify/history"
)

// boundedStep takes a wait that outlasts the step's own bound as done.
func (t *trial) boundedStep(ctx context.Context, step scenario.Step) error {
	if step.AtMost == 0 {
		return t.step(ctx, step)
	}
	bounded, cancel := context.WithTimeout(ctx, time.Duration(step.AtMost))
	defer cancel()
	err := t.step(bounded, step)
	if bounded.Err() != nil && ctx.Err() == nil && !errors.Is(err, errNeverFires) {
		return nil
	}
	return err
}

func (t *trial) step(ctx context.Context, step scenario.Step) error {
	switch {
	case step.Start != "":
		return t.actors[step.Start].Start(ctx)
	case step.Inject != "":
		return t.inject(ctx, step.Inject)
	case step.Release != "":
		return t.release(ctx, step.Release)
	case step.Apply != nil:
		return t.apply(ctx, step.Apply)
	case step.Patch != nil:
		return t.patch(ctx, *step.Patch)
	case step.Delete != nil:
		return t.delete(ctx, *step.Delete)
	case step.Finish != "":
		return t.finish(ctx, step.Finish)
	case step.Await.Settled:
		_, err := t.settle(ctx)
		return err
	case step.Await.Fired != "":
		return t.awaitFired(ctx, step.Await.Fired)
	case step.Await.Log != "":
		return t.awaitLog(ctx, step.Await.Actor, step.Await.Log)
	default:
		return t.await(ctx, *step.Await)
	}
}

func (t *trial) inject(ctx context.Context, name string) error {
	if t.armed[name] != nil || t.undo[name] != nil {
		return errors.New("the fault is in force already: release it first")
	}
	fault := t.scenario.Faults[name]
	if fault.Request != nil {
		injection, err := t.proxy.Inject(fault.ProxyFault(name))
		t.armed[name] = injection
		return err
	}
	fired := &history.Fault{Name: name, State: history.Fired}
	var undo clusters.Undo
	var err error
	switch {
	case fault.Kill != "":
		// This is recorded first, so that the actor's exit has its explanation.
		fired.Action, fired.Target = "kill", fault.Kill
		t.recorder.Record(history.Entry{Fault: fired})
		if parent, isChild := strings.CutSuffix(fault.Kill, scenario.ChildSuffix); isChild {
			t.actors[parent].SignalChild(apiproxy.KillTree)
		} else {
			t.actors[parent].Signal(apiproxy.KillTree)
		}
		return nil
	case fault.Node != "":
		t.loaded()
		fired.Action, fired.Target = string(fault.Node), t.node.Name()
		undo, err = fault.Node.Inject(ctx, t.client, t.node, t.namespace)
	case fault.ChaosMesh != nil:
		fired.Action, fired.Target = "chaos-mesh", fault.ChaosMesh.Head().Kind
		undo, err = t.chaosMesh(ctx, fault.ChaosMesh)
	case fault.Patch != nil:
		fired.Action, fired.Target = "patch", fault.Patch.Kind
		err = t.patch(ctx, *fault.Patch)
	default:
		fired.Action, fired.Target = "delete", fault.Delete.Kind
		err = t.delete(ctx, *fault.Delete)
	}
	if err != nil {
		return err
	}
	t.undo[name] = undo
	t.onCleanUp(func(ctx context.Context) error { return t.release(ctx, name) })
	t.recorder.Record(history.Entry{Fault: fired})
	return nil
}

func (t *trial) chaosMesh(ctx context.Context, manifest scenario.Manifest) (clusters.Undo, error) {
	experiment, err := chaosmesh.Parse(t.values.ExpandManifest(manifest), t.namespace)
	if err != nil {
		return nil, err
	}
	head := manifest.Head()
	mapping, err := t.mapper.RESTMapping(head.GroupVersionKind().GroupKind())
	if err == nil {
		err = t.watcher.Add(ctx, mapping.Resource, "")
	}
	if err != nil {
		return nil, err
	}
	return experiment.Inject(ctx, t.config)
}

// release does nothing to a fault that is not in force.
func (t *trial) release(ctx context.Context, name string) error {
	if injection := t.armed[name]; injection != nil {
		delete(t.armed, name)
		injection.Release()
	}
	undo := t.undo[name]
	if undo == nil {
		return nil
	}
	if err := undo(ctx); err != nil {
		return fmt.Errorf("undoing %s: %w", name, err)
	}
	delete(t.undo, name)
	t.recorder.Record(history.Entry{Fault: &history.Fault{Name: name, State: history.Released}})
	return nil
}

func (t *trial) finish(ctx context.Context, name string) error {
	if err := t.watcher.Sync(ctx); err != nil {
		return err
	}
	running := scenario.Condition{Kind: "Pod", Name: name, CEL: "self.status.phase == 'Running' && !has(self.metadata.deletionTimestamp)"}
	for _, pod := range t.matching(running) {
		if err := t.Cluster.Finish(ctx, t.namespace, pod.Name); err != nil {
			return err
		}
	}
	return nil
}
