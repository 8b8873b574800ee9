package diagnose

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// The commands that several causes share. advise gives the variables their values.
const (
	describeSelf = "$kubectl $in describe $self"
	describePod  = "$kubectl $in describe $pod"
	describeNode = "$kubectl describe $node"
	listEvents   = "$kubectl $in get events --field-selector involvedObject.name=$podName"
	readLog      = "$kubectl $in logs $pod -c $container --tail=100"
	watchPod     = "$kubectl $in get $pod --watch"
	deletePod    = "$kubectl $in delete $pod"
	failPod      = `$kubectl $in patch $pod -p '{"spec":{"activeDeadlineSeconds":1}}'`
	findOperator = "$kubectl get pods -A -l 'app.kubernetes.io/name in (spark-operator,spark-kubernetes-operator)'"
	dumpAgain    = "$kubectl $in get pods,configmaps,events -o yaml > dump.yaml"

	// The old driver must be gone before the new application is there, or the two collide.
	submitAgain = "$kubectl $in get $self -o json | $kubectl replace --force --cascade=foreground -f -"
)

// commandLead stands between the words of the advice and its command.
const commandLead = " Run: "

// target holds the names that a command may need.
type target struct {
	pod, container, node string
	// object is something that the pod lacks, as the command needs it: a name, or a resource and a name.
	object string
}

// at aims the command at a pod, unless a check has named something more exact.
func (f Finding) at(pod *corev1.Pod) Finding {
	f.target.pod = cmp.Or(f.target.pod, pod.Name)
	f.target.container = cmp.Or(f.target.container, spark.Container(pod).Name)
	f.target.node = cmp.Or(f.target.node, pod.Spec.NodeName)
	return f
}

func (f Finding) inContainer(name string) Finding {
	f.target.container = name
	return f
}

func (f Finding) lacking(object string) Finding {
	f.target.object = object
	return f
}

// advise writes out the finding's command, and ends the advice with it. Names come from the dump, so each is quoted,
// and stands where it cannot be taken for a flag.
func (c *cluster) advise(f *Finding) {
	if f.Command == "" {
		return
	}

	f.Command = os.Expand(f.Command, func(variable string) string {
		switch variable {
		case "kubectl":
			return "kubectl" + c.clusterFlags()
		case "guard":
			return "sparkgap guard" + cmp.Or(c.clusterFlags(), ` --context "$(kubectl config current-context)"`)
		case "in":
			return "-n " + word(cmp.Or(f.Namespace, "default"))
		case "self":
			return word(resourceOf(f) + "/" + f.Name)
		case "pod":
			return word("pod/" + f.target.pod)
		case "podName":
			return word(f.target.pod)
		case "container":
			return word(f.target.container)
		case "node":
			return word("node/" + f.target.node)
		case "now":
			return "$(date +%s)"
		case "object":
			return word(f.target.object)
		}
		return "$" + variable
	})
	f.Advice += commandLead + f.Command
}

// clusterFlags keep a pasted command from acting on another cluster than the one that was read.
func (o Options) clusterFlags() string {
	var flags string
	if o.Kubeconfig != "" {
		flags += " --kubeconfig " + pathWord(o.Kubeconfig)
	}
	if o.Context != "" {
		flags += " --context " + word(o.Context)
	}
	return flags
}

func word(value string) string { return shellescape.Quote(redact.Text(value)) }

// pathWord leaves the home directory to the shell, since redaction would spoil it.
func pathWord(path string) string {
	home, _ := os.UserHomeDir() // Without one, no path is within it.
	if within, err := filepath.Rel(home, path); err == nil && filepath.IsAbs(path) && filepath.IsLocal(within) {
		return "~/" + word(within)
	}
	return word(path)
}

// resourceOf includes the group, since two operators use the same kind.
func resourceOf(f *Finding) string {
	return strings.ToLower(schema.FromAPIVersionAndKind(f.APIVersion, f.Kind).GroupKind().String())
}
