package sparkjob

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// accountName names the drivers' service account, its Role and its RoleBinding.
	accountName = "spark"
	// secretName names the built-in job's source. It is no secret, but spark-submit has no setting that mounts a
	// ConfigMap.
	secretName = "sparkgap-job"
)

// PrepareNamespace creates what a real job needs. It leaves alone what a scenario has applied under the same names.
func PrepareNamespace(ctx context.Context, config *rest.Config, namespace string) error {
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}

	account := metav1.ObjectMeta{Namespace: namespace, Name: accountName}

	objects := []client.Object{
		&corev1.ServiceAccount{ObjectMeta: account},
		&rbacv1.Role{ObjectMeta: account, Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{corev1.GroupName},
			Resources: []string{"pods", "configmaps", "services", "persistentvolumeclaims"},
			Verbs:     []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"},
		}}},
		&rbacv1.RoleBinding{
			ObjectMeta: account,
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: accountName}},
			RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: accountName},
		},
		&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: secretName},
			StringData: map[string]string{sourceFile: Source},
		},
	}

	for _, object := range objects {
		if err := client.IgnoreAlreadyExists(c.Create(ctx, object)); err != nil {
			return err
		}
	}
	return nil
}
