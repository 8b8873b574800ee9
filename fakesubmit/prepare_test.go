package fakesubmit

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// minimal returns the least that can be submitted, with options added before the application resource.
func minimal(options ...string) []string {
	return slices.Concat([]string{
		"--master", "k8s://https://127.0.0.1:1", "--deploy-mode", "cluster", "--class", "org.example.Etl",
		"--conf", "spark.kubernetes.container.image=spark",
	}, options, []string{"local:///etl.jar"})
}

func prepared(t *testing.T, env map[string]string, args []string) (*submission, error) {
	cmd, err := parseArgs(args)
	if err != nil {
		return nil, err
	}

	env = overlay(map[string]string{"HOME": t.TempDir()}, env)
	return prepare(cmd, func(name string) string { return env[name] }, logger{io.Discard})
}

func mustPrepare(t *testing.T, env map[string]string, args []string) *submission {
	t.Helper()
	s, err := prepared(t, env, args)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s
}

func saved(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func TestOptionsEndAtTheResourceExceptAFinalCrashPoint(t *testing.T) {
	for _, c := range []struct{ tail, crashAt, appArgs string }{
		{"--crash-at after-pod", "after-pod", ""},
		{"a --crash-at=before-wait", "before-wait", "a"},
		{"--crash-at after-pod b", "", "--crash-at after-pod b"},
		{"--help --order x --conf y", "", "--help --order x --conf y"},
	} {
		g := NewWithT(t)
		cmd, err := parseArgs(append(minimal(), strings.Fields(c.tail)...))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(cmd.crashAt).To(Equal(c.crashAt))
		g.Expect(strings.Join(cmd.appArgs, " ")).To(Equal(c.appArgs))
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	dir := t.TempDir()
	set := func(pair string) []string { return minimal("--conf", pair) }

	for want, args := range map[string][]string{
		`did you mean "after-pod"`:       minimal("--crash-at", "after-pd"),
		`unknown crash point ""`:         append(minimal(), "--crash-at="),
		"--crash-at needs a value":       append(minimal(), "--crash-at"),
		`did you mean "configmap-first"`: minimal("--order=configmap"),
		`did you mean "--master"`:        minimal("--mastr", "x"),
		"its steps are pod, service, ":   minimal("--crash-at", "after-pvc"),
		"missing application resource":   {"--name", "etl"},
		"--name needs a value":           {"--name"},
		"--read-back takes no value":     minimal("--read-back=false"),
		"--kill is not modelled":         {"--kill", "default:etl"},
		"pass --master k8s://":           minimal("--master", "local[2]"),
		"pass --deploy-mode cluster":     minimal("--deploy-mode", "client"),
		"pass --class":                   minimal("--class="),
		"file.upload.path":               minimal("--jars", "local:///a.jar,/home/b.jar"),
		"cannot read the properties":     minimal("--properties-file", filepath.Join(dir, "absent")),
		"both --keytab and --principal":  minimal("--principal", "etl"),
		"such as 512m or 2g":             minimal("--driver-memory", "1Gi"),
		"without '='":                    set("spark.app.name"),
		"driver container image":         set("spark.kubernetes.container.image="),
		"reserved for Spark":             set("spark.kubernetes.driver.label.spark-role=x"),
		"should be true or false":        set("spark.kubernetes.submission.waitAppCompletion=no"),
		"should be a port number":        set("spark.ui.port=70000"),
		"Kubernetes quantity":            set("spark.kubernetes.driver.request.cores=lots"),
		"such as 0.1":                    set("spark.driver.memoryOverheadFactor=NaN"),
		"without its vendor":             set("spark.driver.resource.gpu.amount=1"),
		"the form name:key":              set("spark.kubernetes.driver.secretKeyRef.A=b"),
		`did you mean "hostPath"`:        set(volumesPrefix + "hostpath.a.mount.path=/a"),
		"options.path is required":       set(volumesPrefix + "hostPath.a.mount.path=/a"),
		"there are no contexts":          set("spark.kubernetes.context=absent"),
		`a "Deployment", not a Pod`:      set("spark.kubernetes.driver.podTemplateFile=" + saved(t, dir, "d.yaml", "kind: Deployment")),
		"Could not load pod":             set("spark.kubernetes.driver.podTemplateFile=" + saved(t, dir, "e.yaml", "spec: [")),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := prepared(t, nil, args)
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
		})
	}
}

func TestPropertiesAreLayeredAsSparkLayersThem(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	saved(t, dir, "spark-defaults.conf", "spark.a defaults\nspark.d defaults\n")
	file := saved(t, dir, "job.conf",
		"\ufeffspark.a   file  \r\n# note\r\nspark.b: ${x},\\\r\n  y\r\nspark.c=file\r\nspark.app.name=file\r\nother=1\r\n")
	env := map[string]string{"SPARK_CONF_DIR": dir}

	g.Expect(mustPrepare(t, env, minimal()).app.conf).To(HaveKeyWithValue("spark.a", "defaults"))
	options := []string{"--name", "option", "-c", "spark.app.name=conf", "--conf=spark.c=a=b", "--properties-file", file}
	g.Expect(mustPrepare(t, env, minimal(options...)).app.conf).To(And(
		HaveKeyWithValue("spark.a", "file"), HaveKeyWithValue("spark.b", "${x},y"), HaveKeyWithValue("spark.c", "a=b"),
		HaveKeyWithValue("spark.app.name", "option"), Not(HaveKey("spark.d")), Not(HaveKey("other")),
	))
	g.Expect(mustPrepare(t, env, minimal(append(options, "--load-spark-defaults")...)).app.conf).To(And(
		HaveKeyWithValue("spark.a", "file"), HaveKeyWithValue("spark.d", "defaults"),
	))
}

func TestStepsOfEachOrder(t *testing.T) {
	dir := t.TempDir()
	saved(t, dir, "core-site.xml", "<configuration/>")
	env := map[string]string{"HADOOP_CONF_DIR": dir}
	const withoutPolicy = "spark.kubernetes.driver.pod.excludedFeatureSteps=" +
		"org.apache.spark.deploy.k8s.features.NetworkPolicyFeatureStep"

	for options, want := range map[string]string{
		"":                                    "pod service hadoop-config configmap wait",
		"--read-back":                         "pod service hadoop-config configmap read-back wait",
		"--order apply-policy":                "pod service network-policy hadoop-config configmap wait",
		"--order create --name etl":           "pod service hadoop-config configmap wait",
		"--order create --name zeta":          "pod service configmap hadoop-config wait",
		"--order gated":                       "pod hadoop-config configmap ungate service wait",
		"--order configmap-first --read-back": "hadoop-config configmap read-back pod hadoop-config-owner configmap-owner service wait",

		"-c spark.kubernetes.submission.waitAppCompletion=false": "pod service hadoop-config configmap",

		"--order apply-policy -c " + withoutPolicy: "pod service hadoop-config configmap wait",
	} {
		g := NewWithT(t)
		var names []string
		for _, step := range mustPrepare(t, env, minimal(strings.Fields(options)...)).steps {
			names = append(names, step.name)
			g.Expect(strings.Fields(Usage())).To(ContainElements(before+step.name, after+step.name))
		}
		g.Expect(strings.Join(names, " ")).To(Equal(want), options)
	}
}

func TestTemplateSurvives(t *testing.T) {
	g := NewWithT(t)
	template := saved(t, t.TempDir(), "driver.yaml", `
metadata:
  finalizers: [example.com/keep]
  labels: {team: etl, spark-role: overridden}
  ownerReferences: [{apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, name: etl, uid: "1"}]
spec:
  nodeName: node-1
  restartPolicy: Always
  schedulingGates: [{name: queue}]
  containers: [{name: main, workingDir: /work}, {name: sidecar, image: s}]
`)

	for name, want := range map[string][]string{
		"":        {"sidecar", "main"},
		"absent":  {"sidecar", "main"},
		"sidecar": {"main", "sidecar"},
	} {
		pod := mustPrepare(t, nil, minimal("-c", "spark.kubernetes.driver.podTemplateFile=file://"+template,
			"-c", "spark.kubernetes.driver.podTemplateContainerName="+name)).driver.pod

		sparks := And(HaveField("Name", want[1]), HaveField("Image", "spark"))
		g.Expect(pod.Spec.Containers).To(HaveExactElements(HaveField("Name", want[0]), sparks))
		g.Expect(pod.Spec.Containers).To(ContainElement(HaveField("WorkingDir", "/work")))
		g.Expect(pod.Finalizers).To(ConsistOf("example.com/keep"))
		g.Expect(pod.OwnerReferences).To(ConsistOf(HaveField("Kind", "SparkApplication")))
		g.Expect(pod.Labels).To(And(HaveKeyWithValue("team", "etl"), HaveKeyWithValue("spark-role", "driver")))
		g.Expect(pod.Spec).To(And(
			HaveField("NodeName", "node-1"),
			HaveField("SchedulingGates", HaveLen(1)),
			HaveField("RestartPolicy", corev1.RestartPolicyNever),
		))
	}
}

func TestAnyApplicationNameGivesValidNamesAndProperties(t *testing.T) {
	g, dir, random := NewWithT(t), t.TempDir(), rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("aZ9-_. é=:#\\\n\x1b")

	for range 200 {
		name := make([]rune, random.IntN(90))
		for i := range name {
			name[i] = alphabet[random.IntN(len(alphabet))]
		}

		s := mustPrepare(t, map[string]string{"HOME": dir}, minimal("--name", string(name)+"!"))
		g.Expect(validation.IsDNS1123Subdomain(s.driver.pod.Name)).To(BeEmpty(), "%q", string(name))
		g.Expect(validation.IsValidLabelValue(s.driver.pod.Labels["spark-app-name"])).To(BeEmpty(), "%q", string(name))
		g.Expect(validation.IsDNS1123Label(s.driver.dependants[0].object.GetName())).To(BeEmpty(), "%q", string(name))

		readBack := conf{}
		g.Expect(readBack.load(saved(t, dir, "spark.properties", s.driver.properties.javaProperties()))).To(Succeed())
		g.Expect(readBack["spark.app.name"]).To(Equal(strings.TrimLeft(string(name), " ") + "!"))
	}
}

func TestAFileNameCannotDriveTheTerminal(t *testing.T) {
	err := Run(t.Context(), minimal("--properties-file", filepath.Join(t.TempDir(), "\x1b[2J")), io.Discard, io.Discard)
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(`\x1b[2J`), Not(ContainSubstring("\x1b")))))
}

func TestTheMasterAndSubmissionPropertiesOverrideTheKubeconfig(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	kubeconfig := saved(t, dir, "kubeconfig", `
current-context: a
clusters: [{name: c, cluster: {server: "https://127.0.0.1:2", certificate-authority-data: Y2E=}}]
users: [{name: a, user: {token: first}}, {name: b, user: {token: second}}]
contexts: [{name: a, context: {cluster: c, user: a}}, {name: b, context: {cluster: c, user: b}}]
`)
	const auth = "spark.kubernetes.authenticate.submission."
	ca := saved(t, dir, "ca.crt", "ca")

	for _, c := range []struct {
		conf conf
		want OmegaMatcher
	}{
		{
			nil,
			And(HaveField("Host", "https://127.0.0.1:1"), HaveField("BearerToken", "first"), HaveField("CAData", []byte("ca"))),
		},
		{conf{"spark.kubernetes.context": "b"}, HaveField("BearerToken", "second")},
		{
			conf{auth + "oauthToken": "third", auth + "caCertFile": ca},
			And(HaveField("BearerToken", "third"), HaveField("CAFile", ca), HaveField("CAData", BeEmpty())),
		},
		{conf{"spark.kubernetes.trust.certificates": "true"}, And(HaveField("Insecure", true), HaveField("CAData", BeEmpty()))},
	} {
		properties := overlay(c.conf, conf{"spark.master": "k8s://127.0.0.1:1"})
		g.Expect(restConfig(properties, func(string) string { return kubeconfig })).To(c.want)
	}
}
