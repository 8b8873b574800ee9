package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/sparkgap/sparkgap/internal/kube"
)

// takeNamespace gets the arm a namespace: a new one, or else its turn in the one that the scenario names.
func (t *trial) takeNamespace(ctx context.Context) error {
	wish := t.scenario.Namespace
	if wish == "" {
		prefix := fmt.Sprintf("%.57s", "sparkgap-"+t.scenario.Name+"-"+t.Arm)
		wish = strings.TrimRight(prefix, "-") + "-" + rand.String(5)
	} else if err := t.awaitTurn(ctx, wish); err != nil {
		return err
	}

	name, release, err := t.Cluster.Namespace(ctx, wish)
	if apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("%w, and an arm needs a new one. Remove it or the scenario's key namespace; "+
			"with --keep, run one arm", err)
	}
	if err != nil {
		return fmt.Errorf("getting a namespace: %w", err)
	}
	t.namespace = name

	if !t.Keep {
		if name == t.scenario.Namespace {
			t.onCleanUp(t.awaitNamespaceGone)
		}
		t.onCleanUp(release)
	}
	if t.scenario.Namespace != "" && name != wish {
		return fmt.Errorf("the scenario needs the namespace %s, and sparkgap was given %s", wish, name)
	}
	return nil
}

// awaitTurn waits until no other arm is in a named namespace.
func (t *trial) awaitTurn(ctx context.Context, namespace string) error {
	t.mu.Lock()
	if t.namespaceTurns[namespace] == nil {
		t.namespaceTurns[namespace] = make(chan struct{}, 1)
	}
	turn := t.namespaceTurns[namespace]
	t.mu.Unlock()

	t.started() // An arm that only waits must not hold other scenarios up.
	if err := acquire(ctx, turn); err != nil {
		return err
	}
	t.cleanups.Push(func() error {
		<-turn
		return nil
	})
	return nil
}

// awaitNamespaceGone frees the name for the next arm. A namespace that was only lent is not being deleted.
func (t *trial) awaitNamespaceGone(ctx context.Context) error {
	return kube.Until(ctx, func(ctx context.Context) error {
		namespace, err := t.client.CoreV1().Namespaces().Get(ctx, t.namespace, metav1.GetOptions{})
		if err != nil {
			return kube.IgnoreNotFound(err)
		}
		if namespace.DeletionTimestamp != nil {
			return errors.New("the namespace is still being deleted")
		}
		return nil
	})
}
