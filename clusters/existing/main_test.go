//go:build !unit

package existing_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/renameio/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/existing"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

const (
	image   = "registry.invalid/stand-in:1"
	enforce = "pod-security.kubernetes.io/enforce"
)

var (
	create = metav1.CreateOptions{}
	get    = metav1.GetOptions{}
	all    = metav1.ListOptions{}
)

func TestMain(m *testing.M) {
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	testenv.Main(m)
}

// site is the local cluster, treated as a user's. The user is a service account with no rights yet.
type site struct {
	*WithT
	t     *testing.T
	ctx   context.Context
	admin kubernetes.Interface
	// home is the context's namespace, and holds the user's account.
	home, dir string
}

func newSite(t *testing.T) *site {
	cluster := testenv.Cluster(t)
	s := &site{
		WithT: NewWithT(t),
		t:     t,
		ctx:   t.Context(),
		admin: kubernetes.NewForConfigOrDie(cluster.Config()),
		home:  testenv.Namespace(t, cluster),
		dir:   t.TempDir(),
	}

	s.ok(s.admin.CoreV1().ServiceAccounts(s.home).Create(s.ctx, &corev1.ServiceAccount{ObjectMeta: named("user")}, create))
	return s
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func (s *site) ok(_ any, err error) {
	s.t.Helper()
	s.Expect(err).NotTo(HaveOccurred())
}

func (s *site) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	s.Expect(renameio.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

// token returns a token of the user's, and a way to end its life.
func (s *site) token() (string, func()) {
	secrets := s.admin.CoreV1().Secrets(s.home)
	anchor, err := secrets.Create(s.ctx, &corev1.Secret{ObjectMeta: named("anchor-" + rand.String(6))}, create)
	s.ok(anchor, err)

	request, err := s.admin.CoreV1().ServiceAccounts(s.home).CreateToken(s.ctx, "user", &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{
			BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: anchor.Name},
		},
	}, create)
	s.ok(request, err)
	return request.Status.Token, func() {
		s.Expect(secrets.Delete(s.ctx, anchor.Name, metav1.DeleteOptions{})).
			To(Succeed())
	}
}

// kubeconfig has the context "staging". Its current context names no cluster.
func (s *site) kubeconfig(server string, user clientcmdapi.AuthInfo) string {
	config := testenv.Cluster(s.t).Config()
	if server == "" {
		server = config.Host
	}

	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"staging": {Server: server, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"user": &user},
		Contexts: map[string]*clientcmdapi.Context{
			"staging":    {Cluster: "staging", AuthInfo: "user", Namespace: s.home},
			"production": {Cluster: "absent"},
		},
		CurrentContext: "production",
	})
	s.ok(data, err)
	return s.write("kubeconfig-"+rand.String(6), string(data))
}

func (s *site) options() existing.Options {
	token, _ := s.token()
	return existing.Options{Kubeconfig: s.kubeconfig("", clientcmdapi.AuthInfo{Token: token}), Context: "staging", Image: image}
}

// grant binds a cluster role to the user, in a namespace or everywhere.
func (s *site) grant(role, namespace string) {
	subjects := []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: s.home, Name: "user"}}
	meta, ref := named("grant-"+rand.String(6)), rbacv1.RoleRef{Kind: "ClusterRole", Name: role}
	if namespace == "" {
		binding := &rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}
		s.ok(s.admin.RbacV1().ClusterRoleBindings().Create(s.ctx, binding, create))
	} else {
		binding := &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}
		s.ok(s.admin.RbacV1().RoleBindings(namespace).Create(s.ctx, binding, create))
	}

	user := testenv.Cluster(s.t).Config()
	user.Impersonate.UserName = "system:serviceaccount:" + s.home + ":user"
	s.Eventually(func() error {
		_, err := kubernetes.NewForConfigOrDie(user).CoreV1().Secrets(namespace).List(s.ctx, all)
		return err
	}).Should(Succeed())
}

// tenant returns options for a ready-made namespace with Pod Security "restricted" and a quota. The user has the
// built-in role edit there, and nothing else.
func (s *site) tenant() existing.Options {
	opts := s.options()
	opts.Namespace = testenv.Namespace(s.t, testenv.Cluster(s.t))
	s.ok(s.admin.CoreV1().Namespaces().Patch(s.ctx, opts.Namespace, types.MergePatchType,
		[]byte(`{"metadata":{"labels":{"`+enforce+`":"restricted"}}}`), metav1.PatchOptions{}))

	quotas := s.admin.CoreV1().ResourceQuotas(opts.Namespace)
	s.ok(quotas.Create(s.ctx, &corev1.ResourceQuota{ObjectMeta: named("small"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{
		"requests.cpu": resource.MustParse("500m"), "limits.cpu": resource.MustParse("2"),
		"requests.memory": resource.MustParse("512Mi"), "limits.memory": resource.MustParse("1Gi"),
	}}}, create))
	s.Eventually(func() (*corev1.ResourceQuota, error) { return quotas.Get(s.ctx, "small", get) }).
		Should(HaveField("Status.Used", HaveLen(4)))

	s.grant("edit", opts.Namespace)
	return opts
}

func (s *site) connect(opts existing.Options) *existing.Cluster {
	s.t.Helper()
	c, err := existing.Connect(s.ctx, opts)
	s.ok(c, err)
	s.t.Cleanup(func() { s.Expect(c.Close()).To(Succeed()) })
	return c
}

func (s *site) pullSecret(namespace string) *corev1.Secret {
	secret, err := s.admin.CoreV1().Secrets(namespace).Create(s.ctx, &corev1.Secret{
		ObjectMeta: named("registry"),
		Type:       corev1.SecretTypeDockerConfigJson,
		StringData: map[string]string{".dockerconfigjson": `{"auths":{}}`},
	}, create)
	s.ok(secret, err)
	return secret
}

// runNamespaces lists the labelled namespaces that are neither the tests' own nor under Pod Security.
func (s *site) runNamespaces() (names []string) {
	list, err := s.admin.CoreV1().Namespaces().List(s.ctx, metav1.ListOptions{LabelSelector: kube.LabelManaged + ",!" + enforce})
	s.ok(list, err)
	for _, namespace := range list.Items {
		if !strings.HasPrefix(namespace.Name, "test-") {
			names = append(names, namespace.Name)
		}
	}
	return names
}

func job(name, runFor string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{
		Name: "main", Image: image, Env: []corev1.EnvVar{{Name: clusters.EnvRunFor, Value: runFor}},
	}}}}
}

func (s *site) awaitPhase(namespace, name string, phase corev1.PodPhase) {
	s.t.Helper()
	s.Eventually(func() (*corev1.Pod, error) { return s.admin.CoreV1().Pods(namespace).Get(s.ctx, name, get) }).
		Should(HaveField("Status.Phase", phase))
}

func errOf(_ any, err error) error { return err }
