package tables_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// This file is all that a new operator and a new kind of fault need, but for their three rows in the tables.

var toyJobs = schema.GroupVersionResource{Group: "toy.example.com", Version: "v1", Resource: "toyjobs"}

const toyCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: toyjobs.toy.example.com}
spec:
  group: toy.example.com
  scope: Namespaced
  names: {kind: ToyJob, plural: toyjobs}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// toyDialect says how the operator's objects are read.
var toyDialect = &spark.Dialect{
	Name:     "the toy operator",
	JobLabel: "toy.example.com/job",
	Resource: toyJobs,
	Kind:     "ToyJob",
	Phases:   map[string]spark.Phase{"": spark.PhaseNew, "Playing": spark.PhaseRunning, "Tidy": spark.PhaseSucceeded},
	Read: func(body []byte) (spark.App, error) {
		var job struct{ Status struct{ Mood string } }
		err := json.Unmarshal(body, &job)
		return spark.App{Status: spark.Status{State: job.Status.Mood}}, err
	},
}

// toySystem says how the operator is run.
var toySystem = system.System{
	Name:      "toy",
	Group:     toyJobs.Group,
	Builtins:  []system.Builtin{{Name: "toy", Ready: system.OnWatch("toyjobs")}},
	NewChoice: system.Always(toyProgram{}),
}

type toyProgram struct{}

func (toyProgram) Describe() system.Traits {
	crds, _ := kube.ParseManifests([]byte(toyCRD))
	return system.Traits{Version: "0.1", CRDs: crds}
}

func (toyProgram) Part(string, []string) system.Part {
	return system.Part{Name: "Toy operator", Version: "0.1"}
}

func (toyProgram) Launch(actor system.Actor) (system.Launch, error) {
	return system.Launch{Command: []string{actor.Self, toyCommand, actor.Image}}, nil
}

// unlabelFault takes a label off every pod.
type unlabelFault struct {
	Unlabel string `json:"unlabel"`
}

var toyFault = scenario.FaultKind{Key: "unlabel", New: func() scenario.Fault { return &unlabelFault{} }}

func (f *unlabelFault) Validate(c scenario.Checker) {
	if f.Unlabel == spark.LabelRole {
		c.Add("unlabel", fmt.Errorf("a driver keeps its %s", spark.LabelRole))
	}
}

func (*unlabelFault) Needs() scenario.Needs { return scenario.Needs{} }

func (f *unlabelFault) Inject(ctx context.Context, _ string, stage scenario.Stage) (scenario.Effect, error) {
	merge := fmt.Appendf(nil, `{"metadata": {"labels": {%q: null}}}`, f.Unlabel)
	_, err := stage.Patch(ctx, scenario.Patch{Kind: "Pod", Merge: merge})
	return scenario.Effect{Action: "unlabel", Target: "every pod"}, err
}

// toyCommand is the argument with which the test binary is the operator.
const toyCommand = "toy-operator"

// runToyOperator runs one job. Its defect is that it sees its driver only while that has the label "watched".
func runToyOperator(ctx context.Context, image string) error {
	connection, err := kube.LoadConfig(kube.ConfigSource{File: os.Getenv("KUBECONFIG")})
	if err != nil {
		return err
	}
	pods := kubernetes.NewForConfigOrDie(connection.Config).CoreV1().Pods(connection.Namespace)
	jobs := dynamic.NewForConfigOrDie(connection.Config).Resource(toyJobs).Namespace(connection.Namespace)

	newJobs, err := jobs.Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	job := (<-newJobs.ResultChan()).Object.(metav1.Object).GetName()

	driver := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:   job + "-driver",
			Labels: map[string]string{spark.LabelRole: spark.RoleDriver, toyDialect.JobLabel: job, "watched": "true"},
		},
		Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: image}}},
	}
	if _, err := pods.Create(ctx, driver, metav1.CreateOptions{}); err != nil {
		return err
	}

	changes, err := pods.Watch(ctx, metav1.ListOptions{LabelSelector: "watched"})
	if err != nil {
		return err
	}
	moods := map[corev1.PodPhase]string{corev1.PodRunning: "Playing", corev1.PodSucceeded: "Tidy"}
	for change := range changes.ResultChan() {
		status := fmt.Appendf(nil, `{"status": {"mood": %q}}`, moods[change.Object.(*corev1.Pod).Status.Phase])
		if _, err := jobs.Patch(ctx, job, types.MergePatchType, status, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return nil
}
