package report

import (
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/chaos/nodefault"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// byHand gives the main arm's steps in plain kubectl, or the reason why there are none.
func (p *post) byHand() string {
	if p.main == nil || !p.main.faulted && len(p.main.Violations) == 0 {
		return ""
	}

	script, isPossible := kubectlScript(p.public, p.main.Name)
	switch {
	case !isPossible:
		return p.text("The fault has to strike at one exact moment, so kubectl alone cannot reproduce it.")
	case !strings.Contains(script, "\nkubectl "), len(script) > p.room:
		return ""
	}
	return p.fold("The same steps with kubectl", "sh", script)
}

var placeholder = regexp.MustCompile(`\{\{[a-z]+\}\}`)

// kubectlScript writes an arm as a shell script, with a comment for what the reader must do in another way. It is not
// possible for a fault that needs the proxy or another tool.
func kubectlScript(s *scenario.Scenario, arm string) (script string, isPossible bool) {
	var lines []string
	for _, step := range s.StepsOf(arm) {
		line := stepByHand(step)
		if step.Inject != "" {
			if line = faultByHand(s.Faults[step.Inject]); line == "" {
				return "", false
			}
		}
		if line != "" {
			lines = append(lines, line)
		}
	}
	script = strings.Join(lines, "\n")

	head := "# Use an empty namespace."
	if blanks := placeholder.FindAllString(script, -1); blanks != nil {
		slices.Sort(blanks)
		head += " Fill in " + strings.Join(slices.Compact(blanks), ", ") + "."
	}
	return head + "\n" + script, true
}

// stepByHand returns "" for a step that only serves the harness.
func stepByHand(step scenario.Step) string {
	switch {
	case step.Start != "":
		return comment("Have the " + step.Start + " running.")
	case step.Release != "":
		return comment("Undo the fault " + step.Release + ".")
	case step.Apply != nil:
		manifest, _ := yaml.JSONToYAML(step.Apply) // It was read from YAML.
		return "kubectl apply -f - <<'EOF'\n" + string(manifest) + "EOF"
	case step.ApplyFile != "":
		return "kubectl apply -f " + shellescape.Quote(step.ApplyFile)
	case step.Patch != nil:
		return patchByHand(step.Patch)
	case step.Delete != nil:
		return deleteByHand(step.Delete)
	case step.Finish != "":
		return comment("Let the job finish.")
	case step.Await != nil && step.AtMost != 0:
		return comment("Wait for " + step.AtMost.String() + ".") // What it awaits need not come.
	case step.Await != nil && !step.Await.Settled && step.Await.Fired == "":
		return comment("Wait for " + clip(strings.ReplaceAll(step.Await.String(), "self.", ""), lineLimit) + ".")
	}
	return ""
}

var nodeFaultsByHand = map[nodefault.Fault]string{
	nodefault.Stop:         "# Stop the kubelet of {{node}}.",
	nodefault.Delete:       "# Stop the kubelet of {{node}}.\nkubectl delete node {{node}}",
	nodefault.DiskPressure: "# Fill the disk of {{node}}.\nkubectl wait --for=condition=DiskPressure --timeout=5m node/{{node}}",
	nodefault.Partition:    "# Cut {{node}} off from the API server.",
	nodefault.Taint:        "kubectl taint node {{node}} example.com/fault:NoExecute",
	nodefault.OutOfService: "kubectl taint node {{node}} node.kubernetes.io/out-of-service:NoExecute",
	nodefault.Drain:        "kubectl drain {{node}} --force --ignore-daemonsets --delete-emptydir-data",
}

// faultByHand returns "" for a fault that a person cannot cause.
func faultByHand(fault scenario.Fault) string {
	switch fault := fault.(type) {
	case *scenario.PatchFault:
		return patchByHand(fault.Patch)
	case *scenario.DeleteFault:
		return deleteByHand(fault.Delete)
	case *scenario.KillFault:
		return comment("Stop the " + fault.Kill + " abruptly, and keep it down.")
	case *scenario.NodeFault:
		return nodeFaultsByHand[fault.Node]
	}
	return ""
}

func patchByHand(patch *scenario.Patch) string {
	return "kubectl patch " + objectsByHand(patch.Kind, patch.Name) + " --type merge -p " + shellescape.Quote(string(patch.Merge))
}

func deleteByHand(d *scenario.Delete) string {
	command := "kubectl delete " + objectsByHand(d.Kind, d.Name) + " --wait=false"
	if d.Orphan {
		command += " --cascade=orphan"
	}
	return command
}

var wildcardsForGrep = strings.NewReplacer(".", `\.`, "*", ".*", "?", ".")

// objectsByHand names objects to kubectl. The name may have wildcards.
func objectsByHand(kind, name string) string {
	kind = shellescape.Quote(strings.ToLower(kind))

	switch {
	case name == "", name == "*":
		return "$(kubectl get " + kind + " -o name)"
	case strings.ContainsAny(name, "*?"):
		return "$(kubectl get " + kind + " -o name | grep " + shellescape.Quote("/"+wildcardsForGrep.Replace(name)+"$") + ")"
	}
	return kind + " " + shellescape.Quote(name)
}

func comment(text string) string { return "# " + plain.Line(plainly(text)) }
