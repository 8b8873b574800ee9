// Package existing borrows a cluster that belongs to the user, through a context that is named explicitly.
//
// It works in namespaces that it creates, labels and removes, or in one ready-made namespace, from which it removes
// only what the run created. It never writes to the kubeconfig, to CRDs or to webhook configurations.
package existing

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/host/standin"
)

// Options says which cluster to borrow, and how pods must look there. Context and Image are required.
type Options struct {
	// Kubeconfig is the file that has the context. The default is kubectl's: $KUBECONFIG, or ~/.kube/config.
	Kubeconfig string
	// Context names the cluster. The current context is never used.
	Context string
	// Namespace is a ready-made namespace, which the arms use in turn. By default each arm gets a new one.
	Namespace string
	// Image is a build of the stand-in container that the cluster can pull.
	Image string
	// PullSecret is NAME or NAMESPACE/NAME. A bare name is looked up in Namespace, or else in the context's namespace.
	PullSecret string
	// PodTemplate is a file with a Pod or a PodTemplate, which is merged into every pod.
	PodTemplate string
	// AllowNodeFaults lets Node hand out the nodes that have clusters.DedicatedKey as a label and as a taint.
	AllowNodeFaults bool
	// Keep has Close leave the namespaces that have not been released.
	Keep bool
}

// Cluster is a borrowed cluster.
type Cluster struct {
	opts    Options
	version string
	// config is for the run, and passes through the ledger. The clients are for housekeeping, and do not.
	config   *rest.Config
	client   kubernetes.Interface
	metadata metadata.Interface
	ledger   *ledger
	template corev1.PodTemplateSpec
	secret   *corev1.Secret
	// turn has room for the one arm that holds the ready-made namespace.
	turn chan struct{}

	mu        sync.Mutex
	leases    []*lease
	busyNodes map[string]bool
}

var _ clusters.Borrowed = (*Cluster)(nil)

// Connect returns the cluster once it has shown that a run can work there: the server answers, the user has the
// rights, and a trial pod passes admission and runs. If it fails, it leaves nothing behind.
func Connect(ctx context.Context, opts Options) (*Cluster, error) {
	c := &Cluster{opts: opts, turn: make(chan struct{}, 1), busyNodes: map[string]bool{}}
	if err := c.connect(ctx); err != nil {
		// A server's or a webhook's words end up on a terminal.
		return nil, printable{errors.Join(err, c.Close())}
	}
	return c, nil
}

func (c *Cluster) connect(ctx context.Context) error {
	contextNamespace, err := c.readInput()
	if err != nil {
		return exit.With(exit.Usage, err)
	}

	if err := c.readVersion(ctx); err != nil {
		return err
	}
	if err := c.checkAccess(ctx, contextNamespace); err != nil {
		return err
	}
	if err := c.readPullSecret(ctx, contextNamespace); err != nil {
		return err
	}
	if err := c.checkNodes(ctx); err != nil {
		return err
	}

	return c.trial(ctx)
}

// readInput does all that needs no server. It returns the context's default namespace.
func (c *Cluster) readInput() (string, error) {
	connection, contextErr := loadContext(c.opts.Kubeconfig, c.opts.Context)
	template, templateErr := readTemplate(c.opts.PodTemplate)
	if err := errors.Join(contextErr, c.opts.validate(), templateErr); err != nil {
		return "", err
	}
	c.template = template

	if err := c.makeClients(connection.Config); err != nil {
		return "", fmt.Errorf("the credentials of the context %q cannot be used: %w. Mend its entry in the kubeconfig",
			c.opts.Context, err)
	}
	return connection.Namespace, nil
}

func (c *Cluster) makeClients(config *rest.Config) error {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	if err := retryExpired(config); err != nil {
		return err
	}

	c.client, err = kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	c.metadata, err = metadata.NewForConfig(config)
	if err != nil {
		return err
	}

	c.ledger = newLedger(c.metadata, server.Path, c.opts.Namespace)
	c.config = rest.CopyConfig(config)
	c.config.Wrap(c.ledger.wrap)
	return nil
}

func (o Options) validate() error {
	var errs []error
	if o.Image == "" || strings.ContainsAny(o.Image, " \t\r\n") {
		errs = append(errs, fmt.Errorf("--image must name a build of the stand-in container that the cluster "+
			"can pull, not %q: see docs/existing-clusters.md", o.Image))
	}
	if o.Namespace != "" {
		errs = append(errs, checkNamespaceName("--namespace", o.Namespace))
	}
	if o.PullSecret != "" {
		errs = append(errs, checkSecretName(o.PullSecret))
	}
	return errors.Join(errs...)
}

// Config implements clusters.Cluster. What is created with it in an arm's namespace is removed when that is released.
// In a ready-made namespace it refuses to change anything else.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Info implements clusters.Cluster.
func (c *Cluster) Info() clusters.Info {
	return clusters.Info{
		Kind:       "existing",
		Version:    c.version,
		Image:      c.opts.Image,
		NodeFaults: c.opts.AllowNodeFaults,
		StandIns:   []string{standin.Description},
	}
}

// Finish implements clusters.Cluster. It runs a command in the pod.
func (c *Cluster) Finish(ctx context.Context, namespace, pod string) error {
	return standin.Finish(ctx, c.config, namespace, pod)
}

// printable shows an error's text without the escapes that a terminal would obey.
type printable struct{ error }

func (p printable) Error() string { return plain.Text(p.error.Error()) }
func (p printable) Unwrap() error { return p.error }
