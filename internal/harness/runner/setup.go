package runner

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/verify/history/watch"
)

// setUp gives the arm its watches, node, proxy and actors.
func (t *trial) setUp(ctx context.Context, abort func(error)) error {
	t.values = scenario.Values{
		scenario.Namespace: t.namespace,
		scenario.Image:     t.Cluster.Info().Image,
		scenario.Node:      "",
		scenario.Webhook:   "",
	}
	if t.scenario.RunsJobs() {
		t.values[scenario.Image] = t.sparkImage()
	}

	arm := &actors.Arm{
		Programs:   t.programsFor(t.scenario),
		Recorder:   t.recorder,
		Values:     t.values,
		Users:      map[string]string{},
		LogDir:     t.Run.TrialDir(t.Arm, t.N),
		CommandDir: t.scenario.Resolve("."),
		Abort:      abort,
	}

	steps := []func(context.Context, *actors.Arm) error{
		t.startWatcher,
		t.takeNode,
		t.makeScratch,
		t.reservePort,
		t.startProxy,
		t.grantRights,
		t.openWebhook,
		t.prepareActors,
	}
	for _, step := range steps {
		if err := step(ctx, arm); err != nil {
			return fmt.Errorf("setting the arm up: %w", err)
		}
	}

	// Until now nothing has been timed.
	var stop func() error
	t.stalls, stop = detectStalls(t.recorder)
	t.cleanups.Push(stop)
	return nil
}

func (t *trial) startWatcher(ctx context.Context, _ *actors.Arm) (err error) {
	if t.watcher, err = watch.Start(ctx, t.config, t.namespace, t.recorder); err != nil {
		return err
	}
	t.onCleanUp(func(ctx context.Context) error {
		t.watcher.Stop()
		return t.dropFinalizers(ctx)
	})
	return nil
}

func (t *trial) takeNode(ctx context.Context, _ *actors.Arm) error {
	if !t.scenario.FaultsNode(t.Arm) {
		return nil
	}

	node, release, err := t.Cluster.Node(ctx)
	if err != nil {
		return err
	}
	// Where nodes are few, another arm may be waiting for this one.
	if !t.Keep || !t.Cluster.Info().NodesOnDemand {
		t.onCleanUp(release)
	}

	t.node = node
	t.values[scenario.Node] = node.Name()
	return t.watcher.Add(ctx, corev1.SchemeGroupVersion.WithResource("nodes"), node.Name())
}

func (t *trial) makeScratch(_ context.Context, arm *actors.Arm) error {
	dir, remove, err := proc.TempDir("sparkgap-arm-")
	if err != nil {
		return err
	}
	t.cleanups.Push(remove)
	arm.Scratch = dir
	return nil
}

func (t *trial) reservePort(context.Context, *actors.Arm) error {
	port, reservation, err := proc.ReservePort()
	if err != nil {
		return err
	}
	t.values[scenario.Port] = strconv.Itoa(port)

	// Not every server can listen on a port that is held, so it is let go, and is only very likely to stay free.
	return reservation.Close()
}

func (t *trial) startProxy(_ context.Context, arm *actors.Arm) (err error) {
	opts := apiproxy.Options{Recorder: t.recorder, Namespace: t.namespace, Namespaced: t.namespaced}
	if borrowed := t.borrowed(); borrowed != nil {
		opts.ProtectCluster = true
		opts.AdaptPod = borrowed.AdaptPod
	}

	if t.proxy, err = apiproxy.Start(t.config, opts); err != nil {
		return err
	}
	t.cleanups.Push(t.proxy.Close)
	arm.Proxy = t.proxy
	return nil
}

func (t *trial) openWebhook(_ context.Context, arm *actors.Arm) (err error) {
	if !t.scenario.HasWebhook() {
		return nil
	}

	if arm.Webhook, err = actors.OpenWebhook(arm.Scratch); err != nil {
		return err
	}
	t.cleanups.Push(arm.Webhook.Close)
	t.values[scenario.Webhook] = arm.Webhook.URL()
	return nil
}

func (t *trial) prepareActors(_ context.Context, arm *actors.Arm) error {
	for name, spec := range t.scenario.ActorsOf(t.Arm) {
		actor, err := t.newActor(arm, name, spec)
		if err != nil {
			return err
		}
		t.cleanups.Push(actor.Close)
		t.actors[name] = actor
	}
	return nil
}

func (t *trial) newActor(arm *actors.Arm, name string, spec scenario.Actor) (actor, error) {
	if spec.Traits().InPods {
		return t.newDriver(arm, name), nil
	}
	return actors.New(arm, name, spec)
}
