package bundle

import (
	"cmp"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

func needs(g *WithT, actor, step string) []string {
	s, err := scenario.Parse("stranger.yaml", fmt.Appendf(nil,
		"formatVersion: 1\nname: stranger\nslo: 1s\nactors: {a: %s}\nsteps: [{start: a}, %s]\narms: {control: {use: [a]}}\n",
		cmp.Or(actor, "{builtin: submit}"), cmp.Or(step, "{finish: x}")))
	g.Expect(err).NotTo(HaveOccurred())
	return RunsPrograms(s)
}

func application(spec string) string {
	return "{apply: {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: {name: etl}, spec: {" + spec + "}}}"
}

func pod(spec string) string {
	return "{apply: {apiVersion: v1, kind: Pod, metadata: {name: p, labels: {spark-role: driver}}, spec: {" + spec + "}}}"
}

func TestWhatNeedsConsent(t *testing.T) {
	for _, c := range []struct{ actor, step, names string }{
		{actor: `{command: [sh, -c, "echo \e[2J"]}`, names: `actor a runs ["sh" "-c" "echo \x1b[2J"]`},
		{actor: `{builtin: submit, env: {LD_PRELOAD: x.so}}`, names: "LD_PRELOAD"},
		{actor: `{builtin: submit, env: {JAVA_TOOL_OPTIONS: -javaagent:x}}`, names: "JAVA_TOOL_OPTIONS"},
		{actor: `{builtin: submit, env: {HADOOP_CONF_DIR: /etc}}`, names: "HADOOP_CONF_DIR"},
		{actor: `{builtin: submit, env: {KUBECONFIG: REDACTED}}`, names: "KUBECONFIG"},
		{actor: `{builtin: submit, files: {kubeconfig: x}}`, names: "writes the file"},
		{actor: `{builtin: submit, args: [--master, local]}`, names: "--master"},
		{actor: `{builtin: submit, args: [--deploy-mode=client]}`, names: "--deploy-mode"},
		{actor: `{builtin: submit, args: [--conf, spark.master=local]}`, names: "spark.master"},
		{actor: `{builtin: submit, args: [--conf=spark.kubernetes.driver.podTemplateFile=x]}`, names: "podTemplateFile"},
		{actor: `{builtin: submit, args: [--conf, spark.kubernetes.authenticate.driver.oauthTokenFile=x]}`, names: "oauthTokenFile"},
		{actor: `{builtin: submit, args: [--name, --verbose, app.py]}`, names: "app.py"},
		{actor: `{builtin: submit, args: [--name]}`, names: "--name"},
		{actor: `{builtin: kyuubi-model, args: [--sweeper, --, --keytab, x]}`, names: "--keytab"},
		{actor: `{builtin: guard, args: [--kubeconfig, x]}`, names: "--kubeconfig"},
		{actor: `{builtin: guard, args: [--audit, x]}`, names: "--audit"},
		{actor: `{builtin: guard, args: [--name, x]}`, names: "--name"},
		{step: `{applyFile: x.yaml}`, names: "x.yaml"},
		{actor: `{builtin: guard, args: [-A]}`, names: "-A"},
		{step: application(`mode: client`), names: "spec.mode"},
		{step: application(`sparkConf: {spark.driver.extraJavaOptions: x}`), names: "extraJavaOptions"},
		{step: application(`mainApplicationFile: "file:///x.jar"`), names: "mainApplicationFile"},
		{step: application(`deps: {packages: [a]}`), names: "spec.deps"},
		{step: application(`driver: {env: [{name: LD_PRELOAD, value: x}]}`), names: "LD_PRELOAD"},
		{step: `{patch: {kind: SparkApplication, merge: {spec: {mode: client}}}}`, names: "step 2 patches a SparkApplication"},
		{step: pod(`containers: [{name: c, image: other}]`), names: "image"},
		{step: pod(`containers: [{name: c, image: "{{image}}", command: [sh]}]`), names: "command"},
		{step: pod(`volumes: [{name: v, hostPath: {path: /}}]`), names: "hostPath"},
		{step: `{apply: {apiVersion: batch/v1, kind: Job, metadata: {name: j}}}`, names: "applies a Job"},
	} {
		g := NewWithT(t)
		g.Expect(needs(g, c.actor, c.step)).To(ConsistOf(ContainSubstring(c.names)), c.actor+c.step)
	}
}

func TestASetUpCommandNeedsConsentToo(t *testing.T) {
	g := NewWithT(t)
	g.Expect(needs(g, `{command: [launch], setup: [migrate, now]}`, "")).To(
		ConsistOf(`actor a runs ["migrate" "now"]`, `actor a runs ["launch"]`))
}

// unknownFault does not say that it is contained.
type unknownFault struct {
	scenario.Fault `json:"-"`
	Shake          string `json:"shake"`
}

func TestAnUnknownKindOfFaultAndANamedNamespaceNeedConsent(t *testing.T) {
	s := &scenario.Scenario{Namespace: "kube-system", Faults: map[string]scenario.Fault{"f": unknownFault{Shake: "it"}}}

	NewWithT(t).Expect(RunsPrograms(s)).To(ConsistOf(
		`the scenario chooses the namespace "kube-system"`,
		`fault f carries out {"shake":"it"}`,
	))
}

func TestWhereContainersReallyRunEveryChangeNeedsConsent(t *testing.T) {
	g := NewWithT(t)
	const (
		code  = "{apply: {apiVersion: v1, kind: Secret, metadata: {name: sparkgap-job}, stringData: {a: b}}}"
		patch = "{patch: {kind: Secret, merge: {stringData: {a: b}}}}"
	)

	g.Expect(needs(g, "{builtin: driver}", "")).To(BeEmpty())
	for _, step := range []string{code, patch} {
		g.Expect(needs(g, "", step)).To(BeEmpty())
		g.Expect(needs(g, "{builtin: driver}", step)).To(ConsistOf(ContainSubstring("containers really run")))
	}
}

func TestWhatNeedsNone(t *testing.T) {
	for _, c := range []struct{ actor, step string }{
		{actor: `{builtin: fakesubmit, args: [--order=create, --read-back, --conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=7s]}`},
		{actor: `{builtin: submit, args: [--conf, spark.hadoop.fs.s3a.secret.key=REDACTED], env: {AWS_SECRET_ACCESS_KEY: REDACTED}}`},
		{actor: `{builtin: guard, args: [--enable, "reaper,adopter", --grace, 9s]}`},
		{step: application(`mode: cluster, image: "{{image}}", mainApplicationFile: "local:///a.jar", sparkConf: {spark.app.name: etl}, driver: {memory: 1g, cores: 1}`)},
		{step: pod(`containers: [{name: c, image: "{{image}}", env: [{name: SPARKGAP_RUN_FOR, value: 1s}]}], volumes: [{name: v, configMap: {name: c}}]`)},
	} {
		g := NewWithT(t)
		g.Expect(needs(g, c.actor, c.step)).To(BeEmpty())
	}
}

func TestTheCatalogueNeedsConsentOnlyForCommands(t *testing.T) {
	g := NewWithT(t)
	all, err := scenario.LoadAll(scenario.Names())
	g.Expect(err).NotTo(HaveOccurred())
	for _, s := range all {
		g.Expect(RunsPrograms(s)).NotTo(ContainElement(Not(MatchRegexp(`^actor \S+ runs `))), s.Name)
	}
}
