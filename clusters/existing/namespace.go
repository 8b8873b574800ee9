package existing

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// lease is one arm's hold on a namespace.
type lease struct {
	name string
	// uid is set if the namespace was created for the arm.
	uid      types.UID
	once     sync.Once
	released atomic.Bool
}

func (l *lease) readyMade() bool { return l.uid == "" }

func checkNamespaceName(flag, name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%s %q is not a namespace's name: use up to 63 lower-case letters, digits and hyphens",
			flag, name)
	}
	return nil
}

// Namespace implements clusters.Cluster. A wish for a name that is taken gets a suffix: no namespace is adopted.
func (c *Cluster) Namespace(ctx context.Context, wish string) (string, clusters.Release, error) {
	l, err := c.acquire(ctx, wish)
	if err != nil {
		return "", nil, err
	}

	c.mu.Lock()
	c.leases = append(c.leases, l)
	c.mu.Unlock()

	release := func(ctx context.Context) error { return c.release(ctx, l) }
	if err := c.prepareNamespace(ctx, l); err != nil {
		return "", nil, errors.Join(err, release(ctx))
	}
	return l.name, release, nil
}

func (c *Cluster) acquire(ctx context.Context, wish string) (*lease, error) {
	if c.opts.Namespace == "" {
		return c.createNamespace(ctx, wish)
	}

	select {
	case c.turn <- struct{}{}:
		return &lease{name: c.opts.Namespace}, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for a turn in the namespace %s: %w", c.opts.Namespace, context.Cause(ctx))
	}
}

func (c *Cluster) createNamespace(ctx context.Context, wish string) (*lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// An interrupted request could create a namespace that nobody knows of.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()

	namespaces := c.client.CoreV1().Namespaces()
	wanted := kube.ManagedNamespace(wish)
	created, err := namespaces.Create(ctx, wanted, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		wanted.Name = fmt.Sprintf("%.56s-%s", wish, rand.String(6))
		created, err = namespaces.Create(ctx, wanted, metav1.CreateOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create a namespace: %w\n"+
			"If the cluster has rules for new namespaces, give a ready-made one with --namespace", err)
	}
	return &lease{name: created.Name, uid: created.UID}, nil
}

// prepareNamespace returns once an arm's pods can run in the namespace.
func (c *Cluster) prepareNamespace(ctx context.Context, l *lease) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	if l.readyMade() {
		if err := c.checkNamespaceExists(ctx, l.name); err != nil {
			return err
		}
		if err := c.checkNoDrivers(ctx, l.name); err != nil {
			return err
		}
	}

	err := kube.Until(ctx, func(ctx context.Context) error { return kube.NamespaceUsable(ctx, c.client, l.name) })
	if err != nil {
		return fmt.Errorf("pods cannot run in the namespace %s: %w", l.name, err)
	}
	return c.providePullSecret(ctx, l.name)
}

func (c *Cluster) checkNamespaceExists(ctx context.Context, name string) error {
	namespace, err := c.client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	terminating := err == nil && namespace.DeletionTimestamp != nil

	switch {
	case apierrors.IsNotFound(err), terminating:
		return exit.Usagef("the namespace %s does not exist, or is being deleted: create it, or leave out --namespace", name)
	case apierrors.IsForbidden(err):
		// A user who may not read the namespace itself learns of a typing error from the access reviews.
		return nil
	default:
		return err
	}
}

func (c *Cluster) checkNoDrivers(ctx context.Context, namespace string) error {
	options := metav1.ListOptions{LabelSelector: spark.LabelRole + "=" + spark.RoleDriver, Limit: 3}
	drivers, err := c.client.CoreV1().Pods(namespace).List(ctx, options)
	if err != nil {
		return err
	}
	if len(drivers.Items) == 0 {
		return nil
	}

	var names []string
	for _, pod := range drivers.Items {
		names = append(names, pod.Name)
	}
	return exit.Usagef("the namespace %s holds Spark drivers (%s), which the run would judge and its reaper could "+
		"act on: give a namespace that has none", namespace, strings.Join(names, ", "))
}
