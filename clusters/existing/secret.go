package existing

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

// copiedSecret names the copy of the pull secret in a namespace that does not hold the original.
const copiedSecret = "sparkgap-pull-secret"

// pullSecret says where the user's pull secret is. The name is empty if there is none.
func (o Options) pullSecret(contextNamespace string) (namespace, name string) {
	if namespace, name, ok := strings.Cut(o.PullSecret, "/"); ok {
		return namespace, name
	}
	return cmp.Or(o.Namespace, contextNamespace), o.PullSecret
}

func checkSecretName(value string) error {
	namespace, name := Options{PullSecret: value}.pullSecret(metav1.NamespaceDefault)
	validNamespace := len(validation.IsDNS1123Label(namespace)) == 0
	validName := len(validation.IsDNS1123Subdomain(name)) == 0
	if !validNamespace || !validName {
		return fmt.Errorf("--pull-secret must be NAME or NAMESPACE/NAME, in lower case, not %q", value)
	}
	return nil
}

func (c *Cluster) readPullSecret(ctx context.Context, contextNamespace string) error {
	namespace, name := c.opts.pullSecret(contextNamespace)
	if name == "" {
		return nil
	}

	const cure = "make one with 'kubectl create secret docker-registry', and give it as --pull-secret NAMESPACE/NAME"
	secret, err := c.client.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return exit.Usagef("there is no secret %s in the namespace %s: %s", name, namespace, cure)
	case err != nil:
		return fmt.Errorf("reading the pull secret: %w", err)
	case secret.Type != corev1.SecretTypeDockerConfigJson && secret.Type != corev1.SecretTypeDockercfg:
		return exit.Usagef("the secret %s/%s has the type %s, which a kubelet does not pull with: %s",
			namespace, name, secret.Type, cure)
	}

	c.secret = secret
	return nil
}

// pullSecretName is what pods call the pull secret, or "" if there is none.
func (c *Cluster) pullSecretName() string {
	switch {
	case c.secret == nil:
		return ""
	case c.secret.Namespace == c.opts.Namespace:
		return c.secret.Name
	}
	return copiedSecret
}

func (c *Cluster) providePullSecret(ctx context.Context, namespace string) error {
	if c.secret == nil || c.secret.Namespace == namespace {
		return nil
	}

	client, err := kubernetes.NewForConfig(c.config)
	if err != nil {
		return err
	}

	duplicate := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: copiedSecret}, Type: c.secret.Type, Data: c.secret.Data}
	_, err = client.CoreV1().Secrets(namespace).Create(ctx, duplicate, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("the namespace %s already has a secret %s: wait for the other run there, "+
			"or delete what a killed one left", namespace, copiedSecret)
	}
	if err != nil {
		return fmt.Errorf("copying the pull secret: %w", err)
	}
	return nil
}
