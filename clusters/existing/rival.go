package existing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// Rival implements clusters.Borrowed. Whatever it is called, an operator needs the right to write its applications'
// status, so this looks for a service account that has that right in the run's namespaces. It cannot see an operator
// that runs as a person, or one with wildcard rights and no "spark" in its account's name.
func (c *Cluster) Rival(ctx context.Context, group string) string {
	rival, err := c.findRival(ctx, group)
	if err != nil {
		rival = fmt.Sprintf("an installed operator for %s cannot be ruled out: %v", group, err)
	}
	return plain.Line(rival)
}

// grant is a binding, with the rules of its role.
type grant struct {
	binding  string
	subjects []rbacv1.Subject
	rules    []rbacv1.PolicyRule
}

func (c *Cluster) findRival(ctx context.Context, group string) (string, error) {
	grants, err := c.grants(ctx)
	if err != nil {
		return "", err
	}

	// The run's own account is no rival. A server that cannot say who that is leaves it among the suspects.
	self := c.whoAmI(ctx)
	for _, g := range grants {
		for _, account := range g.operators(group) {
			if self == "system:serviceaccount:"+account.Namespace+":"+account.Name {
				continue
			}

			// A binding often outlives the operator that it was made for.
			_, err := c.client.CoreV1().ServiceAccounts(account.Namespace).Get(ctx, account.Name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				continue
			}
			return fmt.Sprintf("an operator for %s is installed: the service account %s/%s may write its "+
				"applications' status (%s)", group, account.Namespace, account.Name, g.binding), nil
		}
	}
	return "", nil
}

// operators returns the service accounts that the grant lets act as an operator for an API group.
func (g grant) operators(group string) []rbacv1.Subject {
	var accounts []rbacv1.Subject
	for _, subject := range g.subjects {
		allows := func(rule rbacv1.PolicyRule) bool { return operates(rule, group, subject) }
		if subject.Kind == rbacv1.ServiceAccountKind && slices.ContainsFunc(g.rules, allows) {
			accounts = append(accounts, subject)
		}
	}
	return accounts
}

func operates(rule rbacv1.PolicyRule, group string, account rbacv1.Subject) bool {
	writesStatus := covers(rule.Verbs, "update", "patch") && covers(rule.Resources, statusResources()...)
	namesGroup := slices.Contains(rule.APIGroups, group)

	// Many controllers have rights in every group, so a wildcard alone is no evidence.
	anyGroup := slices.Contains(rule.APIGroups, rbacv1.APIGroupAll)
	namedForSpark := strings.Contains(account.Namespace+"/"+account.Name, "spark")
	return writesStatus && (namesGroup || anyGroup && namedForSpark)
}

// statusResources returns the ways in which a rule can name an application's status.
func statusResources() []string {
	resources := []string{"*/status"}
	for _, dialect := range spark.Operators() {
		resources = append(resources, dialect.Resource.Resource+"/status")
	}
	return resources
}

// covers reports whether a rule's list has the wildcard, or one of the wanted items.
func covers(list []string, wanted ...string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return item == "*" || slices.Contains(wanted, item) })
}

func (c *Cluster) whoAmI(ctx context.Context) string {
	reviews := c.client.AuthenticationV1().SelfSubjectReviews()
	review, err := reviews.Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}

// grants returns the bindings that apply in the run's namespaces.
func (c *Cluster) grants(ctx context.Context) ([]grant, error) {
	rbac, all := c.client.RbacV1(), metav1.ListOptions{}

	clusterRoles, err := rbac.ClusterRoles().List(ctx, all)
	if err != nil {
		return nil, err
	}
	rules := map[string][]rbacv1.PolicyRule{} // by the role's kind and name
	for _, role := range clusterRoles.Items {
		rules["ClusterRole/"+role.Name] = role.Rules
	}

	clusterBindings, err := rbac.ClusterRoleBindings().List(ctx, all)
	if err != nil {
		return nil, err
	}
	var grants []grant
	for _, b := range clusterBindings.Items {
		grants = append(grants, grant{"ClusterRoleBinding " + b.Name, b.Subjects, rules["ClusterRole/"+b.RoleRef.Name]})
	}
	if c.opts.Namespace == "" {
		return grants, nil
	}

	roles, err := rbac.Roles(c.opts.Namespace).List(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, role := range roles.Items {
		rules["Role/"+role.Name] = role.Rules
	}

	bindings, err := rbac.RoleBindings(c.opts.Namespace).List(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, b := range bindings.Items {
		for i := range b.Subjects {
			b.Subjects[i].Namespace = cmp.Or(b.Subjects[i].Namespace, b.Namespace)
		}
		grants = append(grants, grant{"RoleBinding " + b.Name, b.Subjects, rules[b.RoleRef.Kind+"/"+b.RoleRef.Name]})
	}
	return grants, nil
}
