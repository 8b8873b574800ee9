package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/verify/history"
)

var errNeverFires = errors.New("the fault will not fire")

// inject carries out a fault of any kind, and records it as fired only once it has taken hold.
func (t *trial) inject(ctx context.Context, name string) error {
	if _, inForce := t.inForce[name]; inForce {
		return errors.New("the fault is in force already: release it first")
	}
	fault := t.scenario.Faults[name]
	if fault.Needs().Node {
		t.started() // What follows is a wait for Kubernetes.
	}

	effect, err := fault.Inject(ctx, name, t.stage())
	if err != nil {
		t.recordFault(history.Fault{Name: name, State: history.Missed, Reason: redact.Text(err.Error())})
		return fmt.Errorf("the fault did not take hold: %w", err)
	}

	if effect.Armed != nil {
		t.inForce[name] = effect // Closing the proxy ends it, and lets no held request through.
		return nil
	}
	if effect.Undo != nil {
		t.inForce[name] = effect
		t.onCleanUp(func(ctx context.Context) error { return t.release(ctx, name) })
	}

	t.recordFault(history.Fault{Name: name, State: history.Fired, Action: effect.Action, Target: effect.Target})
	if effect.Strike != nil {
		effect.Strike()
	}
	return nil
}

// release does nothing to a fault that is not in force.
func (t *trial) release(ctx context.Context, name string) error {
	effect, inForce := t.inForce[name]
	if !inForce {
		return nil
	}

	if effect.Armed != nil {
		effect.Armed.Release()
	} else {
		if err := effect.Undo(ctx); err != nil {
			return fmt.Errorf("undoing %s: %w", name, err)
		}
		t.recordFault(history.Fault{Name: name, State: history.Released})
	}
	delete(t.inForce, name)
	return nil
}

func (t *trial) recordFault(fault history.Fault) { t.recorder.Record(history.Entry{Fault: &fault}) }

func (t *trial) stage() scenario.Stage {
	return scenario.Stage{
		Namespace:   t.namespace,
		Values:      t.values,
		Config:      t.config,
		Client:      t.client,
		Proxy:       t.proxy,
		Node:        t.node,
		FindProcess: t.findProcess,
		Patch:       t.patch,
		Delete:      t.delete,
		Record:      t.recordKind,
	}
}

func (t *trial) findProcess(name string) (func(apiproxy.Signal), error) {
	if parent := scenario.ActorOf(name); parent != name {
		return t.actors[parent].FindChild("")
	}
	return t.actors[name].Find()
}

func (t *trial) recordKind(ctx context.Context, kind schema.GroupKind) error {
	mapping, err := t.mapper.RESTMapping(kind)
	if err != nil {
		return err
	}
	return t.watcher.Add(ctx, mapping.Resource, "")
}

// awaitFired returns once a fault has had its effect. It gives up early when the fault has missed, or when the actor
// that should send the request has exited.
func (t *trial) awaitFired(ctx context.Context, name string) error {
	armed := t.inForce[name].Armed
	for {
		// A request is in the history before its sender's exit is, so the order of these two matters.
		senderGone := t.senderGone(name)
		h, changed := t.recorder.Snapshot()

		switch {
		case h.Fired(name) && armed != nil:
			return awaitEffect(ctx, armed)
		case h.Fired(name):
			return nil
		case armed == nil, senderGone, missed(h, name):
			return errNeverFires
		}

		select {
		case <-changed:
		case <-ctx.Done():
			return errNeverFires
		}
	}
}

// awaitEffect covers the moment between a fault's record and its effect. If the record is of an earlier injection,
// it waits for this one.
func awaitEffect(ctx context.Context, armed *apiproxy.Injection) error {
	select {
	case <-armed.Fired():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// senderGone reports whether the first actor that a fault acts on is not running. A spark-submit may come at any time.
func (t *trial) senderGone(fault string) bool {
	names := t.scenario.Faults[fault].Needs().Actors
	if len(names) == 0 || t.actors[names[0]] == nil {
		return false
	}
	return !t.actors[names[0]].Running()
}

func missed(h *history.History, fault string) bool {
	return slices.ContainsFunc(h.Entries, func(e history.Entry) bool {
		return e.Fault != nil && e.Fault.Name == fault && e.Fault.State == history.Missed
	})
}
