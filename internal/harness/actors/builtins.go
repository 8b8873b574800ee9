package actors

import (
	"path/filepath"
	"slices"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// builtin is how to start an actor that sparkgap knows.
type builtin struct {
	// command may hold placeholders. Later flags override earlier ones, so args come last.
	command func(p *Programs, args []string) []string
	// ready is nil for a program that does its work and exits.
	ready readiness
	role  history.Role
	// group is that of the applications that it needs the CRD of.
	group string
	part  func(*Programs) rundir.Part
	// prepare, if set, runs once before the first start.
	prepare func(*Actor) error
}

// readiness reports whether an entry shows that the named actor is at work.
type readiness func(actor string, e history.Entry) bool

func onRequest(m apiproxy.Match) readiness {
	return func(actor string, e history.Entry) bool {
		r := e.Request
		return r != nil && r.Actor == actor && m.Matches(*r) && (r.Verb != "watch" || r.Code == 200)
	}
}

func onWatch(resource string) readiness {
	return onRequest(apiproxy.Match{Verb: "watch", Resource: resource})
}

func onPublication(actor string, e history.Entry) bool {
	return e.Owner != nil && e.Owner.Actor == actor
}

var builtins = map[scenario.Builtin]builtin{
	scenario.Submit: {
		command: func(p *Programs, args []string) []string { return slices.Concat(p.submit(), submitArgs(args)) },
		part:    submitPart,
	},
	scenario.FakeSubmit: {
		command: func(p *Programs, args []string) []string {
			return slices.Concat([]string{p.Self, "submit"}, submitArgs(args))
		},
		part: fakeSubmitPart,
	},
	scenario.Guard: {
		command: self("guard", "--apply", "--kubeconfig", "{{kubeconfig}}"),
		ready:   onWatch("pods"), role: history.Remedy, part: guardPart,
	},
	scenario.Kubeflow: {
		command: func(p *Programs, args []string) []string {
			return slices.Concat(p.operator("controller", "--enable-ui-service=false"), p.OperatorArgs, args)
		},
		ready: onWatch("sparkapplications"), group: spark.Kubeflow.Group, part: operatorPart, prepare: prepareOperator,
	},
	scenario.KubeflowWebhook: {
		command: func(p *Programs, args []string) []string {
			return slices.Concat([]string{p.Self, "confine", "--"}, p.operator("webhook",
				"--webhook-cert-dir={{scratch}}", "--webhook-secret-namespace={{namespace}}",
				"--mutating-webhook-name={{namespace}}", "--validating-webhook-name={{namespace}}"), args)
		},
		ready: onWatch("mutatingwebhookconfigurations"), group: spark.Kubeflow.Group, part: operatorPart, prepare: prepareWebhook,
	},
	scenario.ApacheModel: {
		command: self("model", "apache-operator"),
		ready:   onWatch("sparkapplications"), group: spark.Apache.Group, part: model("Apache operator", "0.8.0", "a model"),
	},
	scenario.KyuubiModel: {
		command: func(p *Programs, args []string) []string {
			own, forSpark := args, []string(nil)
			if i := slices.Index(args, "--"); i >= 0 {
				own, forSpark = args[:i], args[i+1:]
			}
			return slices.Concat(self("model", "kyuubi")(p, own), []string{"--"}, submitArgs(forSpark))
		},
		ready: onPublication, part: model("Kyuubi server", "1.10.3", "a model, with PR 7425's sweeper where an arm turns it on"),
	},
	scenario.PR2932Model: {
		command: self("model", "pr2932"),
		ready:   onWatch("sparkapplications"), role: history.Remedy, group: spark.Kubeflow.Group,
		part: model("Kubeflow PR 2932", "", "a model of its adoption rule"),
	},
}

func self(subcommand ...string) func(*Programs, []string) []string {
	return func(p *Programs, args []string) []string {
		return slices.Concat([]string{p.Self}, subcommand, []string{"--namespace", "{{namespace}}"}, args)
	}
}

// submit is the real spark-submit if one was asked for, else fakesubmit.
func (p *Programs) submit() []string {
	if p.SparkHome != "" {
		return []string{filepath.Join(p.SparkHome, "bin", "spark-submit")}
	}
	return []string{p.Self, "submit"}
}

// operator turns off the health port, which would listen on every interface.
func (p *Programs) operator(role string, flags ...string) []string {
	return append([]string{p.OperatorBin, role, "start", "--kubeconfig={{kubeconfig}}", "--namespaces={{namespace}}", "--health-probe-bind-address=0"}, flags...)
}

func submitArgs(args []string) []string {
	return slices.Concat([]string{
		"--master", "k8s://{{master}}", "--deploy-mode", "cluster", "--name", "pi", "--class", "org.apache.spark.examples.SparkPi",
		"--conf", "spark.kubernetes.namespace={{namespace}}", "--conf", "spark.kubernetes.container.image={{image}}",
		"--conf", "spark.kubernetes.driver.request.cores=10m", "--conf", "spark.driver.memory=128m", "--conf", "spark.driver.memoryOverhead=32m",
	}, args, []string{"local:///opt/spark/examples/jars/spark-examples.jar"})
}
