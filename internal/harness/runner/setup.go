package runner

import (
	"context"
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/verify/history/watch"
)

// setUp gives the arm its recorder, node, proxy and actors.
func (t *trial) setUp(ctx context.Context, abort func(error)) error {
	t.values = scenario.Values{scenario.Namespace: t.namespace, scenario.Image: t.Cluster.Info().Image, scenario.Node: "", scenario.Webhook: ""}
	stage := &actors.Stage{
		Programs: t.Programs, Recorder: t.recorder, Values: t.values, Abort: abort,
		LogDir: t.Run.TrialDir(t.Arm, t.N), CommandDir: filepath.Dir(t.scenario.Path),
	}
	for _, step := range []func(context.Context, *actors.Stage) error{
		t.startWatcher, t.takeNode, t.makeScratch, t.startProxy, t.grantOperator, t.openWebhook, t.castActors,
	} {
		if err := step(ctx, stage); err != nil {
			return fmt.Errorf("setting the arm up: %w", err)
		}
	}
	return nil
}

func (t *trial) closeAtEnd(closer func() error) {
	t.onCleanUp(func(context.Context) error { return closer() })
}

func (t *trial) startWatcher(ctx context.Context, _ *actors.Stage) (err error) {
	if t.watcher, err = watch.Start(ctx, t.config, t.namespace, t.recorder); err != nil {
		return err
	}
	t.onCleanUp(func(ctx context.Context) error {
		t.watcher.Stop()
		return t.dropFinalizers(ctx)
	})
	return nil
}

func (t *trial) takeNode(ctx context.Context, _ *actors.Stage) error {
	if !t.scenario.FaultsNode(t.Arm) {
		return nil
	}
	node, release, err := t.Cluster.Node(ctx)
	if err != nil {
		return err
	}
	if !t.Keep || t.Cluster.Info().Kind != "local" { // Elsewhere nodes are few, and another arm may be waiting.
		t.onCleanUp(release)
	}
	t.node, t.values[scenario.Node] = node, node.Name()
	return t.watcher.Add(ctx, corev1.SchemeGroupVersion.WithResource("nodes"), node.Name())
}

func (t *trial) makeScratch(_ context.Context, stage *actors.Stage) error {
	dir, remove, err := proc.TempDir("sparkgap-arm-")
	if err == nil {
		stage.Scratch = dir
		t.closeAtEnd(remove)
	}
	return err
}

func (t *trial) startProxy(_ context.Context, stage *actors.Stage) (err error) {
	opts := apiproxy.Options{Recorder: t.recorder, Namespace: t.namespace, Namespaced: t.namespaced}
	if borrowed := t.borrowed(); borrowed != nil {
		opts.ProtectCluster, opts.AdaptPod = true, borrowed.AdaptPod
	}
	if t.proxy, err = apiproxy.Start(t.config, opts); err == nil {
		stage.Proxy = t.proxy
		t.closeAtEnd(t.proxy.Close)
	}
	return err
}

func (t *trial) openWebhook(_ context.Context, stage *actors.Stage) (err error) {
	if !hasWebhook(t.scenario) {
		return nil
	}
	if stage.Webhook, err = actors.OpenWebhook(stage.Scratch); err == nil {
		t.values[scenario.Webhook] = stage.Webhook.URL()
		t.closeAtEnd(stage.Webhook.Close)
	}
	return err
}

func (t *trial) castActors(_ context.Context, stage *actors.Stage) error {
	for name, spec := range t.scenario.Actors {
		if !t.scenario.Arms[t.Arm].Uses(name) {
			continue
		}
		actor, err := actors.New(stage, name, spec)
		if err != nil {
			return err
		}
		t.actors[name] = actor
		t.closeAtEnd(actor.Close)
	}
	return nil
}
