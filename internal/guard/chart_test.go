//go:build !unit

package guard_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

const release = "sparkgap-guard"

// shortGrace is the way round the chart's refusal of such a grace.
const shortGrace = "extraArgs={--grace=300ms}"

func helmTemplate(namespace string, values ...string) ([]byte, error) {
	args := []string{"--namespace", namespace}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	return render(args...)
}

func render(flags ...string) ([]byte, error) {
	args := []string{"template", release, "../../deploy/sparkgap-guard", "--set", "image.repository=sparkgap-guard"}
	args = append(args, flags...)

	var stderr bytes.Buffer
	cmd := exec.Command("helm", args...)
	// Rendering needs no cluster, and must not find the developer's.
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "KUBECONFIG=/dev/null"), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, errors.Join(err, errors.New(stderr.String()))
	}
	return out, nil
}

// chart is what an installation made.
type chart struct {
	namespace  string
	deployment appsv1.Deployment
	rules      []rbacv1.PolicyRule
}

// install creates the chart's objects in a namespace that enforces Pod Security "restricted".
func (r *rig) install(namespace string, values ...string) chart {
	r.ok(r.client.CoreV1().Namespaces().Patch(r.ctx, namespace, types.MergePatchType,
		[]byte(`{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`), metav1.PatchOptions{}))
	manifests, err := helmTemplate(namespace, values...)
	r.Expect(err).NotTo(HaveOccurred())
	installed := chart{namespace: namespace}
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(manifests), 4096); ; {
		var object unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return installed
		}
		r.Expect(err).NotTo(HaveOccurred())
		kind := object.GroupVersionKind()
		plural := kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "s")
		resource := r.dynamic.Resource(plural).Namespace(object.GetNamespace())
		r.ok(resource.Create(r.ctx, &object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}))

		convert := runtime.DefaultUnstructuredConverter.FromUnstructured
		switch kind.Kind {
		case "Deployment":
			r.Expect(convert(object.Object, &installed.deployment)).To(Succeed())
		case "Role", "ClusterRole":
			var role rbacv1.Role
			r.Expect(convert(object.Object, &role)).To(Succeed())
			installed.rules = append(installed.rules, role.Rules...)
		}
	}
}

func (r *rig) allowed(c chart, verb, resource, namespace string) (bool, error) {
	target := schema.ParseGroupResource(resource)
	review, err := r.client.AuthorizationV1().SubjectAccessReviews().Create(r.ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + c.namespace + ":" + release,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: verb, Group: target.Group, Resource: target.Resource, Namespace: namespace,
			},
		},
	}, metav1.CreateOptions{})
	return review.Status.Allowed, err
}

// startAs runs the guard with the Deployment's arguments, on loopback, and with a token of the chart's service account.
func (r *rig) startAs(c chart) *actor {
	// The authorizer hears of each of the chart's two roles by itself.
	r.Eventually(r.allowed).WithArguments(c, "watch", "pods", r.namespace).Should(BeTrue())
	r.Eventually(r.allowed).WithArguments(c, "create", "leases.coordination.k8s.io", c.namespace).Should(BeTrue())

	pod := c.deployment.Spec.Template.Spec
	token, err := r.client.CoreV1().ServiceAccounts(c.namespace).CreateToken(r.ctx, pod.ServiceAccountName,
		&authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	config := rest.AnonymousClientConfig(testenv.Cluster(r.t).Config())
	config.BearerToken = token.Status.Token
	r.connectAs(config, "")

	isAddress := func(arg string) bool { return strings.Contains(arg, "-address=") }
	args := slices.DeleteFunc(slices.Clone(pod.Containers[0].Args), isAddress)
	return r.guard().start(args...)
}

// unused lists the rights that the guard has not needed so far.
func (r *rig) unused(c chart) []string {
	var unused []string
	requests := r.requests()
	for _, rule := range c.rules {
		for _, verb := range rule.Verbs {
			if !slices.ContainsFunc(requests, func(q history.Request) bool {
				resource := strings.TrimSuffix(q.Resource+"/"+q.Subresource, "/")
				return q.Verb == verb && q.Group == rule.APIGroups[0] && resource == rule.Resources[0]
			}) {
				unused = append(unused, verb+" "+rule.Resources[0])
			}
		}
	}
	return unused
}

// The cluster-wide guard would reap the other tests' pods, so this test has the cluster to itself.
func TestChartGrantsWhatTheGuardNeedsAndNoMore(t *testing.T) {
	for _, scope := range []string{"namespaced", "cluster-wide"} {
		t.Run(scope, func(t *testing.T) {
			r := rigOn(t, testenv.Cluster(t))
			r.installCRDs()
			where := "clusterWide=true"
			if scope == "namespaced" {
				where = "namespace=" + r.namespace
			}
			c := r.install(testenv.Namespace(t, testenv.Cluster(t)), where,
				"replicas=0", "apply=true", shortGrace, "adoptAfter=300ms",
				"enable={reaper,adopter,observer}", "alsoReap={missing-secret,orphaned-executor}")

			g := r.startAs(c)
			r.wedge("wedged", gt.Gated, r.application(spark.KubeflowDialect, "half"))
			r.wedge("kyuubi", gt.Gated, gt.Label(spark.LabelKyuubiTag, "batch"))
			r.submit("no-secret", gt.Gated, gt.Mount("keytab", gt.Secret("a-0123456789abcdef-kerberos-keytab")))
			r.failUnstarted("ended", gt.Label(spark.LabelAppName, "ended"))
			r.wedge("orphan", gt.Executor("ended"), gt.Gated)
			r.loseSubmission("lost")
			r.hideDriversEnd("rejected")
			r.Eventually(g.steps).Should(ContainElements(
				"cleared wedged", "acted kyuubi", "acted no-secret", "cleared orphan", "cleared lost", "acted rejected"))
			r.Eventually(r.unused).WithArguments(c).Should(BeEmpty())

			// A cluster-wide guard also reaps what earlier tests left in namespaces that are being deleted. The server
			// refuses an Event there, whatever the guard's rights.
			r.Expect(r.requests()).NotTo(ContainElement(And(
				HaveField("Code", http.StatusForbidden),
				HaveField("Namespace", BeElementOf("", r.namespace, c.namespace)))))
			r.Expect(r.allowed(c, "delete", "pods", "default")).To(Equal(scope == "cluster-wide"))

			template := c.deployment.Spec.Template.Spec
			r.ok(r.client.CoreV1().Pods(c.namespace).Create(r.ctx,
				&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "restricted"}, Spec: template},
				metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
			r.Expect(template.Containers[0].SecurityContext.ReadOnlyRootFilesystem).To(HaveValue(BeTrue()))
		})
	}
}

func TestChartDefaultsToADryRunThatCannotWrite(t *testing.T) {
	r := newRig(t)
	r.wedge("etl", gt.Gated)
	r.wedge("delayed", gt.Gated)
	c := r.install(r.namespace, "replicas=0", shortGrace, "burst=1", "rate=1")
	g := r.startAs(c)
	r.Eventually(g.steps).Should(ConsistOf("would-act etl", "would-act delayed"))
	r.Expect(r.allowed(c, "delete", "pods", r.namespace)).To(BeFalse())
	r.Expect(r.allowed(c, "patch", "pods", r.namespace)).To(BeFalse())
	r.Expect(r.allowed(c, "get", "secrets", r.namespace)).To(BeFalse())

	monitoring, err := helmTemplate(r.namespace, "monitoring.enabled=true")
	r.Expect(err).NotTo(HaveOccurred())
	alerted := regexp.MustCompile(`expr: .*?(\w+)\{`).FindAllSubmatch(monitoring, -1)
	r.Expect(alerted).To(HaveLen(7))

	for _, metric := range alerted {
		r.Eventually(g.scrape).Should(MatchRegexp(`\n%s[{ ]`, metric[1]))
	}
}

func TestChartGuardsAListOfNamespaces(t *testing.T) {
	r := newRig(t)
	second, outside := rigOn(t, testenv.Cluster(t)), rigOn(t, testenv.Cluster(t))
	c := r.install(testenv.Namespace(t, testenv.Cluster(t)), "replicas=0", "apply=true", "action=delete", shortGrace,
		"namespaces={"+r.namespace+","+second.namespace+"}", "podDisruptionBudget.enabled=true")
	r.Eventually(r.allowed).WithArguments(c, "watch", "pods", second.namespace).Should(BeTrue())

	for _, in := range []*rig{r, second, outside} {
		in.submit("healthy", gt.Gated)
		in.wedge("wedged", gt.Gated)
	}
	r.startAs(c)

	r.Eventually(r.alive).Should(ConsistOf("healthy"))
	r.Eventually(second.alive).Should(ConsistOf("healthy"))
	second.sentinel()
	r.Expect(outside.alive()).To(ConsistOf("healthy", "wedged"))
	r.Expect(r.allowed(c, "delete", "pods", outside.namespace)).To(BeFalse())
	r.ok(r.client.PolicyV1().PodDisruptionBudgets(c.namespace).Get(r.ctx, release, metav1.GetOptions{}))
}

func TestChartShapesThePod(t *testing.T) {
	r := newRig(t)
	c := r.install(r.namespace, "replicas=0", "audit.volume.persistentVolumeClaim.claimName=audit",
		"env[0].name=GOGC,env[0].value=off", "podLabels.team=data", `podLabels.app\.kubernetes\.io/name=other`,
		"podSecurityContext.runAsUser=null", "securityContext.runAsGroup=7")

	template := c.deployment.Spec.Template
	r.Expect(template.Labels).To(And(HaveKeyWithValue("team", "data"), HaveKeyWithValue("app.kubernetes.io/name", release)))
	r.Expect(template.Spec.Volumes).To(ConsistOf(HaveField("PersistentVolumeClaim.ClaimName", "audit")))
	r.Expect(template.Spec.SecurityContext).To(And(
		HaveField("RunAsUser", BeNil()), HaveField("RunAsNonRoot", HaveValue(BeTrue()))))

	r.Expect(template.Spec.Containers[0]).To(And(
		HaveField("Args", ContainElements("--action=auto", "--audit=/var/log/sparkgap/$(POD_NAME).jsonl")),
		HaveField("VolumeMounts", ConsistOf(HaveField("MountPath", "/var/log/sparkgap"))),
		HaveField("Env", ConsistOf(HaveField("Name", "POD_NAME"), corev1.EnvVar{Name: "GOGC", Value: "off"})),
		HaveField("SecurityContext.RunAsGroup", HaveValue(BeEquivalentTo(7)))))
}

func TestChartStaysRestrictedWithTheValuesOfAnEarlierRelease(t *testing.T) {
	manifests, err := helmTemplate("default", "podSecurityContext=null", "securityContext=null", "audit=null",
		"podDisruptionBudget=null", "namespaces=null", "podLabels=null", "maxActionsPerHour=null")

	NewWithT(t).Expect(string(manifests), err).To(And(
		ContainSubstring("runAsNonRoot: true"), ContainSubstring("allowPrivilegeEscalation: false")))
}

func TestChartKeepsANumericTag(t *testing.T) {
	g := NewWithT(t)
	values := filepath.Join(t.TempDir(), "values.yaml")
	g.Expect(os.WriteFile(values, []byte("image: {tag: 20260101}"), 0o600)).To(Succeed())
	g.Expect(render("--values", values)).To(ContainSubstring(`"sparkgap-guard:20260101"`))
}

func TestChartRefusesBadValues(t *testing.T) {
	t.Parallel()
	for value, message := range map[string]string{
		"aply=true":                         "aply",
		"enable={reeper}":                   "enable",
		"image.repository=":                 "set image.repository",
		"clusterWide=true,namespace=etl":    "contradict",
		"clusterWide=true,namespaces={etl}": "contradict",
		"grace=2ms":                         "would reap healthy jobs",
		"grace=9s":                          "at least 10s",
	} {
		_, err := helmTemplate("default", value)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(message)), value)
	}
}
