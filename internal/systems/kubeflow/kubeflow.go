// Package kubeflow runs the real Kubeflow Spark operator and its webhook, outside their image.
package kubeflow

import (
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/kubeflow/pr2932"
	"github.com/sparkgap/sparkgap/internal/systems/system"
	"github.com/sparkgap/sparkgap/verify/history"
)

// The builtins.
const (
	controller  = "kubeflow"
	webhook     = "kubeflow-webhook"
	pr2932Model = "pr2932-model"
)

// System is the Kubeflow operator's row in the table.
var System = system.System{
	Name:  "kubeflow",
	Group: spark.Kubeflow.Group,
	Builtins: []system.Builtin{
		{Name: controller, Ready: system.OnWatch("sparkapplications"), SparkSubmit: true},
		{Name: webhook, Ready: system.OnWatch("mutatingwebhookconfigurations"), Webhook: true},
		{Name: pr2932Model, Ready: system.OnWatch("sparkapplications"), Role: history.Remedy},
	},
	NewChoice: func() system.Choice { return &choice{} },
	Models:    models,
}

func models() []*cobra.Command {
	return []*cobra.Command{{
		Use:     "pr2932",
		Short:   "The adoption rule of kubeflow/spark-operator pull request 2932",
		Example: "  sparkgap model pr2932 --namespace etl",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return system.RunModel(cmd, pr2932.Run)
		},
	}}
}

// program is one build of the operator.
type program struct {
	binary, version, digest string
	// args are the user's, for the controller.
	args        []string
	crds, roles []*unstructured.Unstructured
}

func (p *program) Describe() system.Traits {
	return system.Traits{Version: p.version, CRDs: p.crds}
}

func (p *program) Part(builtin string, _ []string) system.Part {
	if builtin == pr2932Model {
		return system.Part{Name: "Kubeflow PR 2932", StandIn: true, Note: "a model of its adoption rule"}
	}

	supplied := p.version == ""
	return system.Part{
		Name: "Kubeflow operator", Version: p.version, SHA256: p.digest, Supplied: supplied,
		Note: system.Origin(supplied) + ", run outside its image",
	}
}

func (p *program) Roles(builtin string) []*unstructured.Unstructured {
	if builtin != controller {
		return nil
	}
	return p.roles
}

func (p *program) Launch(actor system.Actor) (system.Launch, error) {
	switch actor.Builtin {
	case pr2932Model:
		return system.Launch{Command: actor.SparkgapCommand("model", "pr2932")}, nil
	case webhook:
		return p.launchWebhook(actor), nil
	default:
		return p.launchController(actor)
	}
}

func (p *program) launchController(actor system.Actor) (system.Launch, error) {
	if err := shareDir(templatesDir); err != nil {
		return system.Launch{}, err
	}

	command := append(p.start("controller", actor), "--enable-ui-service=false")
	for _, arg := range p.args {
		command = append(command, actor.Expand(arg))
	}
	return system.Launch{
		Command: append(command, actor.Args...),
		Close:   func() error { return removeTemplates(actor.Recorder) },
	}, nil
}

// launchWebhook confines the webhook, which listens on every interface and has no flag against that.
func (p *program) launchWebhook(actor system.Actor) system.Launch {
	flags := []string{
		"--webhook-cert-dir=" + actor.Scratch,
		"--webhook-secret-namespace=" + actor.Namespace,
		"--mutating-webhook-name=" + actor.Namespace,
		"--validating-webhook-name=" + actor.Namespace,
	}
	return system.Launch{
		Command:        slices.Concat(p.start("webhook", actor), flags, actor.Args),
		Confined:       true,
		WebhookAddress: "127.0.0.1:9443",
	}
}

// start turns off the health port, which would listen on every interface.
func (p *program) start(part string, actor system.Actor) []string {
	return []string{
		p.binary, part, "start",
		"--kubeconfig=" + actor.Kubeconfig,
		"--namespaces=" + actor.Namespace,
		"--health-probe-bind-address=0",
	}
}
