package existing

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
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

func checkNamespaceName(flag, name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%s %q is not a namespace's name: use up to 63 lower-case letters, digits and hyphens", flag, name)
	}
	return nil
}

// Namespace implements clusters.Cluster. A wish for a name that is taken gets a suffix: no namespace is adopted.
func (c *Cluster) Namespace(ctx context.Context, wish string) (string, clusters.Release, error) {
	l, err := c.lease(ctx, wish)
	if err != nil {
		return "", nil, err
	}
	c.mu.Lock()
	c.leases = append(c.leases, l)
	c.mu.Unlock()
	release := func(ctx context.Context) error { return c.release(ctx, l) }
	if err := c.furnish(ctx, l); err != nil {
		return "", nil, errors.Join(err, release(ctx))
	}
	return l.name, release, nil
}

func (c *Cluster) lease(ctx context.Context, wish string) (*lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c.opts.Namespace != "" {
		select {
		case c.turn <- struct{}{}:
			return &lease{name: c.opts.Namespace}, nil
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for a turn in the namespace %s: %w", c.opts.Namespace, context.Cause(ctx))
		}
	}
	// An interrupted request could create a namespace that nobody knows of.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	wanted := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: wish, Labels: map[string]string{kube.LabelManaged: "true"}}}
	created, err := c.client.CoreV1().Namespaces().Create(ctx, wanted, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		wanted.Name = fmt.Sprintf("%.56s-%s", wish, rand.String(6))
		created, err = c.client.CoreV1().Namespaces().Create(ctx, wanted, metav1.CreateOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create a namespace: %w\nIf the cluster has rules for new namespaces, give a ready-made one with --namespace", err)
	}
	return &lease{name: created.Name, uid: created.UID}, nil
}

func (c *Cluster) furnish(ctx context.Context, l *lease) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if l.uid == "" {
		if err := c.checkReadyMade(ctx); err != nil {
			return err
		}
	}
	if err := kube.Until(ctx, func(ctx context.Context) error { return kube.NamespaceUsable(ctx, c.client, l.name) }); err != nil {
		return fmt.Errorf("pods cannot run in the namespace %s: %w", l.name, err)
	}
	return c.providePullSecret(ctx, l.name)
}

func (c *Cluster) checkReadyMade(ctx context.Context) error {
	name := c.opts.Namespace
	// A user who may not read the namespace itself learns of a typing error from the access reviews.
	switch namespace, err := c.client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err), err == nil && namespace.DeletionTimestamp != nil:
		return exit.Usagef("the namespace %s does not exist, or is being deleted: create it, or leave out --namespace", name)
	case err != nil && !apierrors.IsForbidden(err):
		return err
	}
	drivers, err := c.client.CoreV1().Pods(name).List(ctx, metav1.ListOptions{LabelSelector: spark.LabelRole + "=" + spark.RoleDriver, Limit: 3})
	if err != nil || len(drivers.Items) == 0 {
		return err
	}
	var names []string
	for _, pod := range drivers.Items {
		names = append(names, pod.Name)
	}
	return exit.Usagef("the namespace %s holds Spark drivers (%s), which the run would judge and its reaper could act on: give a namespace that has none",
		name, strings.Join(names, ", "))
}
