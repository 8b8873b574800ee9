package existing

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// permission is some verbs on a core resource. An empty namespace means the whole cluster, an empty name any object.
type permission struct {
	namespace, resource, name, verbs string
}

// permissions lists the rights that every run takes. A scenario with applications or manifests takes rights on those
// too.
func (o Options) permissions(contextNamespace string) []permission {
	const read, write = "get list watch", "get list watch create patch delete"
	needed := []permission{
		{namespace: o.Namespace, resource: "pods", verbs: write},
		{namespace: o.Namespace, resource: "pods/exec", verbs: "get create"},
		{namespace: o.Namespace, resource: "configmaps", verbs: write},
		{namespace: o.Namespace, resource: "services", verbs: write},
		{namespace: o.Namespace, resource: "secrets", verbs: read},
		{namespace: o.Namespace, resource: "persistentvolumeclaims", verbs: read},
		{namespace: o.Namespace, resource: "events", verbs: "list watch create delete"},
		{namespace: o.Namespace, resource: "serviceaccounts", verbs: "get"},
	}

	if o.Namespace == "" {
		needed = append(needed, permission{resource: "namespaces", verbs: "get create delete"})
	}
	if from, name := o.pullSecret(contextNamespace); name != "" && from != o.Namespace {
		needed = append(needed,
			permission{namespace: from, resource: "secrets", name: name, verbs: "get"},
			permission{namespace: o.Namespace, resource: "secrets", verbs: "create delete"})
	}
	if o.AllowNodeFaults {
		needed = append(needed,
			permission{resource: "nodes", verbs: "get list update"},
			permission{resource: "pods", verbs: "list"},
			permission{namespace: o.Namespace, resource: "pods/eviction", verbs: "create"})
	}
	return needed
}

// checkAccess reports all the missing rights at once.
func (c *Cluster) checkAccess(ctx context.Context, contextNamespace string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	needed := c.opts.permissions(contextNamespace)
	denied := make([][]string, len(needed))
	var group errgroup.Group
	for i, p := range needed {
		group.Go(func() (err error) {
			denied[i], err = c.deniedVerbs(ctx, p)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return c.unreachable(err)
	}

	var missing strings.Builder
	for i, p := range needed {
		if len(denied[i]) > 0 {
			fmt.Fprintf(&missing, "  %s %s\n", strings.Join(denied[i], ", "), p.target())
		}
	}
	if missing.Len() == 0 {
		return nil
	}

	cure := "Have them granted: docs/existing-clusters.md says which roles have them"
	if c.opts.Namespace == "" {
		cure += ". With --namespace, rights in that one namespace are enough"
	}
	return fmt.Errorf("the user of the context %q lacks these rights:\n%s%s", c.opts.Context, &missing, cure)
}

// deniedVerbs returns those of a permission's verbs that the user may not use.
func (c *Cluster) deniedVerbs(ctx context.Context, p permission) ([]string, error) {
	reviews := c.client.AuthorizationV1().SelfSubjectAccessReviews()
	resource, subresource, _ := strings.Cut(p.resource, "/")

	var denied []string
	for verb := range strings.FieldsSeq(p.verbs) {
		question := &authorizationv1.SelfSubjectAccessReview{}
		question.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: p.namespace, Verb: verb, Resource: resource, Subresource: subresource, Name: p.name,
		}

		answer, err := reviews.Create(ctx, question, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !answer.Status.Allowed {
			denied = append(denied, verb)
		}
	}
	return denied, nil
}

func (p permission) target() string {
	target := strings.TrimSpace(p.resource + " " + p.name)
	if p.namespace == "" {
		return target + " across the cluster"
	}
	return target + " in the namespace " + p.namespace
}
