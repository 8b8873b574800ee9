//go:build !unit

package existing_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestRunInAReadyMadeNamespace(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	namespace := s.tenant().Namespace
	kubeconfig, rejected := s.gateway()
	s.ok(s.admin.CoreV1().ConfigMaps(namespace).Create(s.ctx, &corev1.ConfigMap{ObjectMeta: named("theirs")}, create))

	s.runCrashAfterPod("--kubeconfig", kubeconfig, "--namespace", namespace, "--pull-secret", s.pullSecret(namespace).Name,
		"--pod-template", s.write("pod.yaml", "\ufeffmetadata:\r\n  labels: {team: data}\r\n"))

	s.Expect(rejected.Load()).To(BeNumerically(">=", 4), "a token expired after the trial pod and in each arm")
	core := s.admin.CoreV1()
	s.Expect(core.Pods(namespace).List(s.ctx, all)).To(HaveField("Items", BeEmpty()))
	s.Expect(core.Services(namespace).List(s.ctx, all)).To(HaveField("Items", BeEmpty()))
	s.Expect(core.ConfigMaps(namespace).List(s.ctx, all)).
		To(HaveField("Items", ConsistOf(HaveField("Name", "theirs"), HaveField("Name", "kube-root-ca.crt"))))
}

func TestRunLeavesNoNamespace(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.grant("cluster-admin", "")
	created := s.restrictNewNamespaces()

	s.runCrashAfterPod("--kubeconfig", s.options().Kubeconfig, "--pull-secret", s.pullSecret(s.home).Name)

	s.Expect(created()).To(HaveLen(4), "one for the trial pod, and one for each arm")
	for _, name := range created() {
		s.Expect(errOf(s.admin.CoreV1().Namespaces().Get(s.ctx, name, get))).To(MatchError(ContainSubstring("not found")))
	}
}

func TestRunKeepsNamespacesOnRequest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.grant("cluster-admin", "")
	created := s.restrictNewNamespaces()

	s.runCrashAfterPod("--kubeconfig", s.options().Kubeconfig, "--keep")

	s.Expect(created()).To(HaveLen(4))
	s.Expect(errOf(s.admin.CoreV1().Namespaces().Get(s.ctx, created()[0], get))).
		To(MatchError(ContainSubstring("not found")), "the trial pod's")
	for _, name := range created()[1:] {
		s.Expect(s.admin.CoreV1().Namespaces().Get(s.ctx, name, get)).To(HaveField("DeletionTimestamp", BeNil()))
	}
}

func (s *site) runCrashAfterPod(args ...string) {
	out := filepath.Join(s.dir, "out")
	args = append([]string{
		"run", "crash-after-pod", "--cluster", "existing", "--context", "staging", "--image", image, "--out", out,
		// These runs share one kubelet with every other test, and are not about how quickly the reaper acts.
		"--slo", "20s",
	}, args...)
	output, err := exec.CommandContext(s.ctx, testenv.Binary(s.t), args...).CombinedOutput()
	s.Expect(err).NotTo(HaveOccurred(), "%s", output)

	data, err := os.ReadFile(filepath.Join(out, "crash-after-pod", "result.json"))
	s.ok(data, err)
	type arm struct{ Name, Verdict string }
	var result struct{ Arms []arm }
	s.Expect(json.Unmarshal(data, &result)).To(Succeed())
	s.Expect(result.Arms).To(ConsistOf(arm{"control", "pass"}, arm{"fault", "violation"}, arm{"remedy", "pass"}))
}

func (s *site) serve(handler http.HandlerFunc) (address string, ca []byte) {
	server := httptest.NewTLSServer(handler)
	s.t.Cleanup(server.Close)
	return server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

// gateway is an authenticating proxy before the API server, as managed clusters have. Its token, which an exec plugin
// prints, expires as each pod is created: for a submitter, between the driver and its ConfigMap.
func (s *site) gateway() (kubeconfig string, rejected *atomic.Int32) {
	user := rest.AnonymousClientConfig(testenv.Cluster(s.t).Config())
	user.BearerToken, _ = s.token()
	upstream, err := url.Parse(user.Host)
	s.ok(upstream, err)
	forward := httputil.NewSingleHostReverseProxy(upstream)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	forward.Transport, err = rest.TransportFor(user)
	s.ok(forward, err)

	var mu sync.Mutex
	serial := 0
	file := s.write("credential", credential("0"))
	admit := func(r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		valid := r.Header.Get("Authorization") == fmt.Sprint("Bearer ", serial)
		if valid && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/pods") {
			serial++
			s.write("credential", credential(fmt.Sprint(serial)))
		}
		return valid
	}

	rejected = new(atomic.Int32)
	address, ca := s.serve(func(w http.ResponseWriter, r *http.Request) {
		if !admit(r) {
			rejected.Add(1)
			http.Error(w, "the token has expired", http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		forward.ServeHTTP(w, r)
	})

	kubeconfig = s.kubeconfig(address, plugin("cat", file))
	config, err := clientcmd.LoadFromFile(kubeconfig)
	s.ok(config, err)
	config.Clusters["staging"].CertificateAuthorityData = ca
	s.Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())
	return kubeconfig, rejected
}

// restrictNewNamespaces has a webhook put each namespace that the user creates under Pod Security "restricted".
func (s *site) restrictNewNamespaces() (created func() []string) {
	var mu sync.Mutex
	var names []string
	address, ca := s.serve(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if !*review.Request.DryRun {
			names = append(names, review.Request.Name)
		}

		review.Response = &admissionv1.AdmissionResponse{
			UID:       review.Request.UID,
			Allowed:   true,
			PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch:     []byte(`[{"op":"add","path":"/metadata/labels/pod-security.kubernetes.io~1enforce","value":"restricted"}]`),
		}
		_ = json.NewEncoder(w).Encode(review)
	})

	user := testenv.Cluster(s.t).Config()
	user.Impersonate.UserName = "system:serviceaccount:" + s.home + ":user"
	s.ok(s.admin.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(s.ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: named(s.home),
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "restrict.example.com", AdmissionReviewVersions: []string{"v1"},
			SideEffects:  new(registrationv1.SideEffectClassNoneOnDryRun),
			ClientConfig: registrationv1.WebhookClientConfig{URL: &address, CABundle: ca},
			MatchConditions: []registrationv1.MatchCondition{{
				Name:       "user",
				Expression: fmt.Sprintf("request.userInfo.username == %q", user.Impersonate.UserName),
			}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"namespaces"}},
			}},
		}},
	}, create))

	s.Eventually(func() (*corev1.Namespace, error) {
		return kubernetes.NewForConfigOrDie(user).CoreV1().Namespaces().Create(s.ctx, &corev1.Namespace{ObjectMeta: named("probe")},
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}).Should(HaveField("Labels", HaveKey(enforce)))
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return names
	}
}
