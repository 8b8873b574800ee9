package existing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
)

const cleanupTimeout = 2 * time.Minute

// Close implements clusters.Cluster. It releases what is still held, and waits up to two minutes for the namespaces
// that it created to be gone. It may be called more than once.
func (c *Cluster) Close() error {
	c.mu.Lock()
	leases := c.leases
	c.leases = nil
	c.mu.Unlock()

	if c.opts.Keep {
		leases = slices.DeleteFunc(leases, func(l *lease) bool { return !l.released.Load() })
	}
	var errs []error
	for _, l := range leases {
		errs = append(errs, c.release(context.Background(), l))
	}

	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	for _, l := range leases {
		if !l.readyMade() {
			errs = append(errs, c.awaitNamespaceGone(ctx, l))
		}
	}
	return errors.Join(errs...)
}

// release runs to its end even if ctx has been cancelled.
func (c *Cluster) release(ctx context.Context, l *lease) (err error) {
	l.released.Store(true)
	l.once.Do(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()

		objects := c.ledger.take(l.name)
		if l.readyMade() {
			err = c.emptyNamespace(ctx, l.name, objects)
			<-c.turn
		} else {
			err = c.removeNamespace(ctx, l, objects)
		}
	})
	return err
}

// removeNamespace starts a namespace's deletion, and frees the objects that would hold it up.
func (c *Cluster) removeNamespace(ctx context.Context, l *lease, objects []object) error {
	errs := []error{c.deleteNamespace(ctx, l)}
	for _, o := range objects {
		if o.heldByActors() {
			errs = append(errs, c.remove(ctx, o))
		}
	}
	return errors.Join(errs...)
}

func (c *Cluster) deleteNamespace(ctx context.Context, l *lease) error {
	options := metav1.NewPreconditionDeleteOptions(string(l.uid))
	return ignoreGone(c.client.CoreV1().Namespaces().Delete(ctx, l.name, *options))
}

func (c *Cluster) awaitNamespaceGone(ctx context.Context, l *lease) error {
	err := kube.Until(ctx, func(ctx context.Context) error { return c.namespaceGone(ctx, l) })
	if err != nil {
		return fmt.Errorf("the namespace %s is not gone: %w. 'kubectl describe namespace %[1]s' says what holds it",
			l.name, err)
	}
	return nil
}

func (c *Cluster) namespaceGone(ctx context.Context, l *lease) error {
	namespace, err := c.client.CoreV1().Namespaces().Get(ctx, l.name, metav1.GetOptions{})
	if err != nil || namespace.UID != l.uid {
		return kube.IgnoreNotFound(err)
	}
	if namespace.DeletionTimestamp != nil {
		return errors.New("it is still Terminating")
	}

	if err := c.deleteNamespace(ctx, l); err != nil {
		return fmt.Errorf("its deletion was not accepted: %w", err)
	}
	return errors.New("its deletion has only just been accepted")
}

// emptyNamespace takes the run's objects out of the ready-made namespace, and then the events about them, which the
// next arm would take for its own.
func (c *Cluster) emptyNamespace(ctx context.Context, namespace string, objects []object) error {
	if len(objects) == 0 {
		return nil
	}

	var errs []error
	var deleted []object
	for _, o := range objects {
		if err := c.remove(ctx, o); err != nil {
			errs = append(errs, fmt.Errorf("%s is left in the namespace %s: %w", o, namespace, err))
		} else {
			deleted = append(deleted, o)
		}
	}

	for _, o := range deleted {
		if err := kube.Until(ctx, func(ctx context.Context) error { return c.objectGone(ctx, o) }); err != nil {
			errs = append(errs, fmt.Errorf("%s is left in the namespace %s: %w", o, namespace, err))
		}
	}

	errs = append(errs, c.deleteEvents(ctx, namespace, objects))
	return errors.Join(errs...)
}

func (c *Cluster) deleteEvents(ctx context.Context, namespace string, about []object) error {
	events := c.client.CoreV1().Events(namespace)
	list, err := events.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}

	var errs []error
	for _, event := range list.Items {
		if slices.ContainsFunc(about, func(o object) bool { return o.uid == event.InvolvedObject.UID }) {
			errs = append(errs, ignoreGone(events.Delete(ctx, event.Name, metav1.DeleteOptions{})))
		}
	}
	return errors.Join(errs...)
}

// heldByActors reports whether the object's finalizers are those of a scenario or its actors, which have ended by now.
// Any other finalizer, such as that on a claim, is left to its controller.
func (o object) heldByActors() bool {
	isPod := o.resource.Group == "" && o.resource.Resource == "pods"
	return isPod || spark.IsApplicationResource(o.resource.Group, o.resource.Resource)
}

// remove deletes the very object that the run created, and never a later one of that name.
func (c *Cluster) remove(ctx context.Context, o object) error {
	resource := c.metadata.Resource(o.resource).Namespace(o.namespace)
	live, err := resource.Get(ctx, o.name, metav1.GetOptions{})
	if err != nil || live.UID != o.uid {
		return kube.IgnoreNotFound(err)
	}

	if o.heldByActors() && len(live.Finalizers) > 0 {
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"finalizers":null}}`, o.uid)
		_, err := resource.Patch(ctx, o.name, types.MergePatchType, patch, metav1.PatchOptions{})
		if ignoreGone(err) != nil {
			return err
		}
	}

	return ignoreGone(resource.Delete(ctx, o.name, metav1.DeleteOptions{
		Preconditions:      &metav1.Preconditions{UID: &o.uid},
		GracePeriodSeconds: new(int64(0)),
		PropagationPolicy:  new(metav1.DeletePropagationBackground),
	}))
}

func (c *Cluster) objectGone(ctx context.Context, o object) error {
	live, err := c.metadata.Resource(o.resource).Namespace(o.namespace).Get(ctx, o.name, metav1.GetOptions{})
	if err != nil || live.UID != o.uid {
		return kube.IgnoreNotFound(err)
	}
	return fmt.Errorf("the finalizers %v hold it", live.Finalizers)
}

// ignoreGone returns nil if the object is gone, or another one has its name.
func ignoreGone(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return kube.IgnoreNotFound(err)
}
