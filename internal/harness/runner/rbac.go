package runner

import (
	"context"
	"errors"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// grantOperator makes a user with the rules of --operator-rbac: a Role's in the arm's namespace, a ClusterRole's
// everywhere. On the user's own cluster both hold only in the namespace.
func (t *trial) grantOperator(ctx context.Context, stage *actors.Stage) error {
	if len(t.Programs.Roles) == 0 || !slices.Contains(actors.Groups(t.scenario), spark.Kubeflow.Group) {
		return nil
	}
	var local, global []rbacv1.PolicyRule
	for _, object := range t.Programs.Roles {
		var role rbacv1.Role
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role); err != nil {
			return err
		}
		if role.Kind == "ClusterRole" && t.borrowed() == nil {
			global = append(global, role.Rules...)
		} else {
			local = append(local, role.Rules...)
		}
	}
	stage.OperatorUser = t.namespace + "-operator"
	rbac, create := t.client.RbacV1(), metav1.CreateOptions{}
	name := metav1.ObjectMeta{Name: stage.OperatorUser}
	user := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: stage.OperatorUser}}
	if len(global) > 0 {
		t.onCleanUp(func(ctx context.Context) error {
			return errors.Join(rbac.ClusterRoleBindings().Delete(ctx, name.Name, metav1.DeleteOptions{}), rbac.ClusterRoles().Delete(ctx, name.Name, metav1.DeleteOptions{}))
		})
		_, roleErr := rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: name, Rules: global}, create)
		_, err := rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: name, Subjects: user, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name}}, create)
		if err := errors.Join(roleErr, err); err != nil {
			return err
		}
	}
	// Reading its own Role is a harmless right that shows when the grant has reached the authorizer.
	local = append(local, rbacv1.PolicyRule{APIGroups: []string{rbacv1.GroupName}, Resources: []string{"roles"}, ResourceNames: []string{name.Name}, Verbs: []string{"get"}})
	_, roleErr := rbac.Roles(t.namespace).Create(ctx, &rbacv1.Role{ObjectMeta: name, Rules: local}, create)
	_, bindingErr := rbac.RoleBindings(t.namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: name, Subjects: user, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}}, create)
	config := rest.CopyConfig(t.config)
	config.Impersonate.UserName = stage.OperatorUser
	operator, err := kubernetes.NewForConfig(config)
	if err := errors.Join(roleErr, bindingErr, err); err != nil {
		return err
	}
	return t.patiently(ctx, func(ctx context.Context) error {
		return kube.Until(ctx, func(ctx context.Context) error {
			_, err := operator.RbacV1().Roles(t.namespace).Get(ctx, name.Name, metav1.GetOptions{})
			return err
		})
	})
}
