//go:build !unit

package existing_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters/existing"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestRefusalsNameTheCauseAndTheCure(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	tenant := s.tenant()

	stranger := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(stranger.Close)
	port, reservation, err := proc.ReservePort()
	s.ok(port, err)
	t.Cleanup(func() { _ = reservation.Close() })
	s.ok(s.admin.CoreV1().Secrets(tenant.Namespace).Create(s.ctx, &corev1.Secret{ObjectMeta: named("opaque")}, create))

	login := func(server string, user clientcmdapi.AuthInfo) func(*existing.Options) {
		return func(o *existing.Options) { o.Kubeconfig = s.kubeconfig(server, user) }
	}
	template := func(text string) func(*existing.Options) {
		return func(o *existing.Options) { o.PodTemplate = s.write("template", text) }
	}
	token := clientcmdapi.AuthInfo{Token: "stale"}

	for name, c := range map[string]struct {
		change func(*existing.Options)
		code   int
		says   string
	}{
		"no context": {
			change: func(o *existing.Options) { o.Context = "" },
			code:   exit.Usage,
			says:   "the current context is never used",
		},
		"misspelt context": {
			change: func(o *existing.Options) { o.Context = "stagin" },
			code:   exit.Usage,
			says:   `did you mean "staging"`,
		},
		"context without a cluster": {
			change: func(o *existing.Options) { o.Context = "production" },
			code:   exit.Usage,
			says:   `"absent".* no server`,
		},
		"no kubeconfig": {
			change: func(o *existing.Options) { o.Kubeconfig += "x" },
			code:   exit.Usage,
			says:   "no such file.*--kubeconfig",
		},
		"empty kubeconfig": {
			change: func(o *existing.Options) { o.Kubeconfig = s.write("empty", "") },
			code:   exit.Usage,
			says:   "no contexts in .*empty",
		},
		"all at once": {
			change: func(o *existing.Options) { o.Image, o.Namespace, o.PullSecret = "", "A", "a/b/c" },
			code:   exit.Usage,
			says:   "--image.*--namespace.*--pull-secret",
		},
		"server down": {
			change: login(fmt.Sprintf("https://127.0.0.1:%d", port), token),
			code:   exit.Inconclusive,
			says:   "connection refused.*the cluster is up",
		},
		"another server": {
			change: login(stranger.URL, token),
			code:   exit.Inconclusive,
			says:   "does not trust this server",
		},
		"stale token": {
			change: login("", token),
			code:   exit.Inconclusive,
			says:   "log in again",
		},
		"no plugin": {
			change: login("", plugin(s.dir+"/absent")),
			code:   exit.Inconclusive,
			says:   "absent gave no token",
		},
		"no rights": {
			change: func(o *existing.Options) { o.Namespace = "" },
			code:   exit.Inconclusive,
			says:   "create, patch, delete pods across.*watch secrets across.*get, create, delete namespaces.*--namespace",
		},
		"no rights on nodes": {
			change: func(o *existing.Options) { o.AllowNodeFaults = true },
			code:   exit.Inconclusive,
			says:   "rights:\n  get, list, update nodes",
		},
		"no secret": {
			change: func(o *existing.Options) { o.PullSecret = "absent" },
			code:   exit.Usage,
			says:   "no secret absent.*docker-registry",
		},
		"not a pull secret": {
			change: func(o *existing.Options) { o.PullSecret = "opaque" },
			code:   exit.Usage,
			says:   "type Opaque",
		},
		"missing image": {
			change: func(o *existing.Options) { o.Image = "hollow/pull-fail" },
			code:   exit.Inconclusive,
			says:   "cannot pull the image.*--pull-secret",
		},
		"another image": {
			change: template("spec: {containers: [{env: [{name: SPARKGAP_EXIT_CODE, value: '0'}]}]}"),
			code:   exit.Inconclusive,
			says:   "did not act as the stand-in",
		},
		"misspelt field": {
			change: template("spec: {\"node\\eSelector\": {}}"),
			code:   exit.Usage,
			says:   `unknown field "spec.node\\x1bSelector"`,
		},
		"not restricted": {
			change: template("spec: {hostNetwork: true}"),
			code:   exit.Inconclusive,
			says:   "dry run.*violates PodSecurity.*--pod-template",
		},
		"over quota": {
			change: template("spec: {containers: [{resources: {limits: {memory: 2Gi}}}]}"),
			code:   exit.Inconclusive,
			says:   "dry run.*exceeded quota",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, opts := NewWithT(t), tenant
			c.change(&opts)

			_, err := existing.Connect(t.Context(), opts)
			g.Expect(err).To(MatchError(MatchRegexp("(?s)" + c.says)))
			g.Expect(exit.Code(err, exit.Inconclusive)).To(Equal(c.code))
			g.Expect(s.admin.CoreV1().Pods(tenant.Namespace).List(s.ctx, all)).To(HaveField("Items", BeEmpty()))
		})
	}
}

func plugin(command string, args ...string) clientcmdapi.AuthInfo {
	return clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: command, Args: args,
		InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}}
}

// logIn has the plugin "cat FILE" print a new token. It does not say when that expires.
func (s *site) logIn() (file, token string, expire func()) {
	token, expire = s.token()
	return s.write("credential", credential(token)), token, expire
}

func credential(token string) string {
	return fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, token)
}

func TestAnExpiredTokenIsRenewedUnseen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	opts := s.tenant()
	file, token, expire := s.logIn()
	opts.Kubeconfig = s.kubeconfig("", plugin("cat", file))
	before, err := os.ReadFile(opts.Kubeconfig)
	s.ok(before, err)

	c := s.connect(opts)
	namespace, _, err := c.Namespace(s.ctx, "arm")
	s.ok(namespace, err)
	proxy, err := apiproxy.Start(c.Config(), apiproxy.Options{Namespace: namespace})
	s.ok(proxy, err)
	defer proxy.Close()
	actor := kubernetes.NewForConfigOrDie(proxy.Add(apiproxy.Actor{Name: "actor"}))

	s.logIn()
	expire()
	old := rest.AnonymousClientConfig(testenv.Cluster(t).Config())
	old.BearerToken = token
	s.Eventually(func() error {
		_, err := kubernetes.NewForConfigOrDie(old).CoreV1().Pods(namespace).List(s.ctx, all)
		return err
	}).Should(MatchError("Unauthorized"))

	s.ok(actor.CoreV1().ConfigMaps(namespace).Create(s.ctx, &corev1.ConfigMap{ObjectMeta: named("late")}, create))
	s.Expect(c.Close()).To(Succeed())
	s.Expect(errOf(s.admin.CoreV1().ConfigMaps(namespace).Get(s.ctx, "late", get))).
		To(MatchError(ContainSubstring("not found")))
	s.Expect(os.ReadFile(opts.Kubeconfig)).To(Equal(before))
}

func TestRival(t *testing.T) {
	t.Parallel()
	const group = "sparkoperator.k8s.io"
	s := newSite(t)
	opts := s.tenant()
	c, rbac := s.connect(opts), s.admin.RbacV1()
	rival := func() string { return c.Rival(s.ctx, group) }
	s.Expect(rival()).To(MatchRegexp("cannot be ruled out.*forbidden"))
	s.grant("cluster-admin", "")
	s.Expect(rival()).To(BeEmpty())

	s.ok(rbac.ClusterRoles().Create(s.ctx, &rbacv1.ClusterRole{ObjectMeta: named(s.home), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{group}, Resources: []string{"sparkapplications/status"}, Verbs: []string{"update"}},
	}}, create))
	s.ok(s.admin.CoreV1().ServiceAccounts(s.home).Create(s.ctx, &corev1.ServiceAccount{ObjectMeta: named("renamed")}, create))
	subjects := []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: s.home, Name: "renamed"}}
	role := rbacv1.RoleRef{Kind: "ClusterRole", Name: s.home}
	binding := &rbacv1.RoleBinding{ObjectMeta: named("operator"), Subjects: subjects, RoleRef: role}
	s.ok(rbac.RoleBindings(s.home).Create(s.ctx, binding, create))
	s.Expect(rival()).To(BeEmpty(), "it serves another namespace")

	s.ok(rbac.RoleBindings(opts.Namespace).Create(s.ctx, binding, create))
	s.Expect(rival()).To(MatchRegexp("/renamed .*RoleBinding operator"))

	clusterBinding := &rbacv1.ClusterRoleBinding{ObjectMeta: named(s.home), Subjects: subjects, RoleRef: role}
	s.ok(rbac.ClusterRoleBindings().Create(s.ctx, clusterBinding, create))
	s.Expect(rival()).To(ContainSubstring("ClusterRoleBinding " + s.home))
	s.Expect(c.Rival(s.ctx, "spark.apache.org")).To(BeEmpty())

	s.Expect(s.admin.CoreV1().ServiceAccounts(s.home).Delete(s.ctx, "renamed", metav1.DeleteOptions{})).To(Succeed())
	s.Expect(rival()).To(BeEmpty(), "it was uninstalled")
}
