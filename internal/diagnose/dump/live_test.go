//go:build !unit

package dump_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/cli"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// lab is a namespace of the real local cluster.
type lab struct {
	*WithT
	t         *testing.T
	admin     *rest.Config
	client    kubernetes.Interface
	ns, image string
}

func newLab(t *testing.T) lab {
	c := testenv.Cluster(t)
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(3 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	return lab{g, t, c.Config(), kubernetes.NewForConfigOrDie(c.Config()), testenv.Namespace(t, c), c.Info().Image}
}

func (l lab) driver(name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{spark.LabelRole: spark.RoleDriver}},
		Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: spark.DriverContainer, Image: l.image}}},
	}
	for _, change := range changes {
		change(pod)
	}

	pod, err := l.client.CoreV1().Pods(l.ns).Create(l.t.Context(), pod, metav1.CreateOptions{})
	l.Expect(err).NotTo(HaveOccurred())
	return pod
}

func mounting(volume string, source corev1.VolumeSource) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: volume, VolumeSource: source}}
		pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: volume, MountPath: "/mnt"}}
	}
}

func configMap(name string) corev1.VolumeSource {
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
}

var lacksConf = mounting(spark.ConfVolume, configMap("spark-drv-bdf561a2ab1dc067-conf-map"))

type outcome struct {
	diagnose.Report
	Code     int
	Stderr   string
	Verdicts map[string]string
}

// diagnose runs the command with no grace.
func (l lab) diagnose(user *rest.Config, args ...string) outcome {
	kubeconfig, err := kube.Kubeconfig(user, l.ns)
	l.Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(l.t.TempDir(), "kubeconfig")
	l.Expect(os.WriteFile(path, kubeconfig, 0o600)).To(Succeed())

	var stdout, stderr bytes.Buffer
	args = append([]string{"diagnose", "--kubeconfig", path, "--grace=0s", "-o", "json"}, args...)
	o := outcome{Code: exit.Main(cli.Root(), args, strings.NewReader(""), &stdout, &stderr), Verdicts: map[string]string{}}
	if o.Stderr = stderr.String(); o.Stderr == "" {
		l.Expect(json.Unmarshal(stdout.Bytes(), &o.Report)).To(Succeed())
	}

	for _, f := range o.Findings {
		o.Verdicts[f.Name] = fmt.Sprint(f.State, " ", f.Cause, " ", f.Reapable)
	}
	return o
}

func (l lab) verdicts() map[string]string { return l.diagnose(l.admin).Verdicts }

func TestLiveJudgesWhatARealKubeletReports(t *testing.T) {
	l := newLab(t)
	annotated := func(key, value string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Annotations = map[string]string{"sparkgap.dev/" + key: value} }
	}
	exits := func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: clusters.EnvExitCode, Value: "0"}}
	}
	helper := corev1.Container{Name: "helper", Image: l.image}
	withInit := func(pod *corev1.Pod) { pod.Spec.InitContainers = []corev1.Container{helper} }
	executorOf := func(owner *corev1.Pod) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Labels[spark.LabelRole] = spark.RoleExecutor
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: owner.Name, UID: owner.UID}}
		}
	}

	l.driver("healthy")
	l.driver("wedged", lacksConf)
	l.driver("wedged-init", lacksConf, withInit)
	l.driver("initializing", withInit)
	l.driver("users", mounting("v", configMap("mine")))
	l.driver("secret", mounting("v", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "mine"}}))
	l.driver("env", func(pod *corev1.Pod) {
		pod.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "mine"}}}}
	})
	l.driver("key", mounting("v", configMap(diagnose.RootCA)), func(pod *corev1.Pod) {
		pod.Spec.Volumes[0].ConfigMap.Items = []corev1.KeyToPath{{Key: "absent", Path: "a"}}
	})
	l.driver("unmounted", func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: configMap("mine")}}
	})
	l.driver("image", annotated("pull", "fail"), func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = "absent:1" })
	l.driver("unschedulable", func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{"no": "node"} })
	l.driver("sidecar", exits, func(pod *corev1.Pod) { pod.Spec.Containers = append(pod.Spec.Containers, helper) })
	l.driver("native", exits, withInit, func(pod *corev1.Pod) {
		pod.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	})
	l.driver("orphan", executorOf(l.driver("done", exits)))
	l.driver("client-mode", executorOf(l.driver("notebook", func(pod *corev1.Pod) { pod.Labels = nil })))

	l.Eventually(l.verdicts).Should(Equal(map[string]string{
		"healthy":       "healthy running false",
		"wedged":        "wedged missing-configmap true",
		"wedged-init":   "wedged missing-configmap true",
		"initializing":  "waiting initializing false",
		"users":         "blocked missing-user-configmap false",
		"secret":        "blocked missing-user-secret false",
		"env":           "blocked missing-user-configmap false",
		"key":           "blocked mount-failed false",
		"unmounted":     "healthy running false",
		"image":         "blocked image-pull false",
		"unschedulable": "waiting unscheduled false",
		"sidecar":       "wedged sidecar-outlives-spark false",
		"native":        "finished succeeded false",
		"done":          "finished succeeded false",
		"orphan":        "wedged orphaned-executor false",
		"client-mode":   "healthy running false",
	}))
	l.Expect(l.diagnose(l.admin, "-n", "default")).To(And(HaveField("Code", exit.OK), HaveField("Verdicts", BeEmpty())))
	l.Expect(l.diagnose(l.admin, "-n", "absent")).To(And(HaveField("Code", exit.Usage), HaveField("Stderr", ContainSubstring("no namespace"))))
	l.Expect(l.diagnose(l.admin, "done").Verdicts).To(And(HaveLen(2), HaveKey("orphan")))
	l.Expect(l.diagnose(l.admin, "-A")).To(And(HaveField("Code", exit.Unexpected), HaveField("Notes", BeEmpty()),
		HaveField("Source", HavePrefix(l.admin.Host)), HaveField("Verdicts", HaveKey("wedged"))))
}

func TestLiveSaysUnknownForWhatTheUserMayNotList(t *testing.T) {
	l, ctx := newLab(t), t.Context()
	l.driver("wedged", lacksConf)
	l.Eventually(l.verdicts).Should(HaveKeyWithValue("wedged", "wedged missing-configmap true"))

	token, err := l.client.CoreV1().ServiceAccounts(l.ns).CreateToken(ctx, "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	l.Expect(err).NotTo(HaveOccurred())
	user := rest.AnonymousClientConfig(l.admin)
	user.BearerToken = token.Status.Token
	l.Expect(l.diagnose(user)).To(And(HaveField("Code", exit.Inconclusive), HaveField("Stderr", MatchRegexp("pods is forbidden.*with -n"))))

	meta := metav1.ObjectMeta{Name: "pods"}
	l.Expect(l.client.RbacV1().Roles(l.ns).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"pods", "events"}, Verbs: []string{"list"}},
	}}, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	l.Expect(l.client.RbacV1().RoleBindings(l.ns).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "default"}},
	}, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	l.Eventually(func() outcome { return l.diagnose(user) }).Should(And(
		HaveField("Code", exit.OK),
		HaveField("Verdicts", HaveKeyWithValue("wedged", "unknown mounts-not-seen false")),
		HaveField("Notes", ContainElement(ContainSubstring("configmaps is forbidden")))))
}

func TestLiveReadsEveryPage(t *testing.T) {
	l := newLab(t)
	const name = "spark-drv-bdf561a2ab1dc067-conf-map"
	for i := range 501 {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("a-", i)}}
		if i == 0 {
			object.Name = name
		}
		l.Expect(l.client.CoreV1().ConfigMaps(l.ns).Create(t.Context(), object, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	}

	l.driver("gated", lacksConf, func(pod *corev1.Pod) { pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "queue"}} })
	l.Expect(l.verdicts()).To(HaveKeyWithValue("gated", "waiting scheduling-gated false"))
}

func TestLiveFindsWhatAJobLacksAndWhatOneLeft(t *testing.T) {
	l := newLab(t)
	const leaked = "spark-exec-bdf561a2ab1dc067-conf-map"
	for _, object := range []*corev1.ConfigMap{
		{ObjectMeta: metav1.ObjectMeta{Name: leaked}},
		{
			ObjectMeta: metav1.ObjectMeta{Name: "spark-drv-bdf561a2ab1dc067-conf-map"},
			Data:       map[string]string{"spark.properties": "spark.executor.instances=2\n"},
		},
	} {
		l.Expect(l.client.CoreV1().ConfigMaps(l.ns).Create(t.Context(), object, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	}
	l.driver("alone", lacksConf)

	inAnHour := "--at=" + time.Now().Add(time.Hour).Format(time.RFC3339)
	l.Eventually(func() map[string]string { return l.diagnose(l.admin, inAnHour).Verdicts }).Should(Equal(map[string]string{
		"alone": "blocked no-executors false",
		leaked:  "blocked leaked-configmap false",
	}))
}

func TestLiveReadsBothOperatorsApplications(t *testing.T) {
	l := newLab(t)
	create := func(manifest, resource, namespace string) error {
		var object unstructured.Unstructured
		l.Expect(yaml.Unmarshal([]byte(manifest), &object)).To(Succeed())
		objects := dynamic.NewForConfigOrDie(l.admin).Resource(object.GroupVersionKind().GroupVersion().WithResource(resource))
		_, err := objects.Namespace(namespace).Create(t.Context(), &object, metav1.CreateOptions{})
		return err
	}

	for _, api := range []struct{ group, version, status string }{
		{spark.Kubeflow.Group, spark.Kubeflow.Version, "applicationState: {state: RUNNING}"},
		{spark.Apache.Group, spark.Apache.Version, "currentState: {currentStateSummary: RunningHealthy}"},
	} {
		l.Expect(create(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: sparkapplications.%[1]s, annotations: {api-approved.kubernetes.io: unapproved}},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: SparkApplication, plural: sparkapplications}, versions: [{name: %s, served: true,
  storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, api.group, api.version),
			"customresourcedefinitions", "")).To(Or(Succeed(), MatchError(ContainSubstring("already exists"))))
		app := fmt.Sprintf("{apiVersion: %s/%s, kind: SparkApplication, metadata: {name: %[1]s}, status: {%[3]s}}", api.group, api.version, api.status)
		l.Eventually(create).WithArguments(app, "sparkapplications", l.ns).Should(Succeed())
	}

	l.Eventually(l.verdicts).Should(Equal(map[string]string{
		spark.Kubeflow.Group: "inconsistent driver-gone false",
		spark.Apache.Group:   "inconsistent driver-gone false",
	}))
}
