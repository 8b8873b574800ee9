package runner

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// grantRights makes a user for each actor whose program limits its rights.
func (t *trial) grantRights(ctx context.Context, arm *actors.Arm) error {
	for name, actor := range t.scenario.ActorsOf(t.Arm) {
		program, restricted := t.programOf(actor).(system.Restricted)
		if !restricted {
			continue
		}
		roles := program.Roles(string(actor.Builtin))
		if len(roles) == 0 {
			continue
		}

		arm.Users[name] = t.namespace + "-" + name
		if err := t.grant(ctx, arm.Users[name], roles); err != nil {
			return err
		}
	}
	return nil
}

// grant gives a user a Role's rules in the arm's namespace, and a ClusterRole's everywhere. On the user's own cluster
// both hold only in the namespace.
func (t *trial) grant(ctx context.Context, user string, roles []*unstructured.Unstructured) error {
	var inNamespace, everywhere []rbacv1.PolicyRule
	for _, object := range roles {
		var role rbacv1.Role
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role); err != nil {
			return err
		}
		if role.Kind == "ClusterRole" && t.borrowed() == nil {
			everywhere = append(everywhere, role.Rules...)
		} else {
			inNamespace = append(inNamespace, role.Rules...)
		}
	}

	if len(everywhere) > 0 {
		if err := t.grantEverywhere(ctx, user, everywhere); err != nil {
			return err
		}
	}

	// Reading its own Role is a harmless right that shows when the grant has reached the authorizer.
	inNamespace = append(inNamespace, rbacv1.PolicyRule{
		APIGroups: []string{rbacv1.GroupName}, Resources: []string{"roles"}, ResourceNames: []string{user}, Verbs: []string{"get"},
	})
	if err := t.grantInNamespace(ctx, user, inNamespace); err != nil {
		return err
	}
	return t.withTimeout(ctx, func(ctx context.Context) error { return t.awaitGrant(ctx, user) })
}

func (t *trial) grantEverywhere(ctx context.Context, user string, rules []rbacv1.PolicyRule) error {
	roles, bindings := t.client.RbacV1().ClusterRoles(), t.client.RbacV1().ClusterRoleBindings()
	name := metav1.ObjectMeta{Name: user}

	if _, err := roles.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: name, Rules: rules}, metav1.CreateOptions{}); err != nil {
		return err
	}
	t.onCleanUp(func(ctx context.Context) error { return roles.Delete(ctx, user, metav1.DeleteOptions{}) })

	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: name,
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: user},
	}
	if _, err := bindings.Create(ctx, binding, metav1.CreateOptions{}); err != nil {
		return err
	}
	t.onCleanUp(func(ctx context.Context) error { return bindings.Delete(ctx, user, metav1.DeleteOptions{}) })
	return nil
}

func (t *trial) grantInNamespace(ctx context.Context, user string, rules []rbacv1.PolicyRule) error {
	roles, bindings := t.client.RbacV1().Roles(t.namespace), t.client.RbacV1().RoleBindings(t.namespace)
	name := metav1.ObjectMeta{Name: user}

	if _, err := roles.Create(ctx, &rbacv1.Role{ObjectMeta: name, Rules: rules}, metav1.CreateOptions{}); err != nil {
		return err
	}

	binding := &rbacv1.RoleBinding{
		ObjectMeta: name,
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: user},
	}
	_, err := bindings.Create(ctx, binding, metav1.CreateOptions{})
	return err
}

func (t *trial) awaitGrant(ctx context.Context, user string) error {
	config := rest.CopyConfig(t.config)
	config.Impersonate.UserName = user
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}

	return kube.Until(ctx, func(ctx context.Context) error {
		_, err := client.RbacV1().Roles(t.namespace).Get(ctx, user, metav1.GetOptions{})
		return err
	})
}
