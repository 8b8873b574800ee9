package scenario

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/chaos/chaosmesh"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

// validator checks what a scenario means, once its shape has been read.
type validator struct {
	*Scenario
	*problems
}

func (s *Scenario) validate(found *problems) {
	v := validator{s, found}
	v.required("formatVersion", s.FormatVersion > 0, "formatVersion: 1")
	v.required("slo", s.SLO > 0, "slo: 10s")
	v.required("steps", len(s.Steps) > 0, "at least one step")
	v.required("arms", len(s.Arms) > 0, "at least one arm")
	v.label("name", s.Name)
	for name := range s.SLOs {
		v.add(join("slos", name), suggest.Check("invariant", name, v.invariants()))
	}
	v.each("ignore", s.Ignore, "invariant", verify.Invariants())
	for i, pattern := range s.Recovers {
		v.pattern(join("recovers", i+1), pattern)
		v.literal(join("recovers", i+1), pattern)
	}
	if s.Only != nil {
		v.required("only.clusters", len(s.Only.Clusters) > 0, "at least one cluster")
		v.each("only.clusters", s.Only.Clusters, "cluster", ClusterKinds)
		v.required("only.because", s.Only.Because != "", "the reason")
	}
	for name, conditions := range s.Expect {
		v.label(join("expect", name), name)
		v.rule(join("expect", name), name != EndState && !slices.Contains(verify.Invariants(), name), "this name is taken: choose another")
		v.required(join("expect", name), len(conditions) > 0, "at least one condition")
		v.conditions(join("expect", name), conditions)
	}
	for name, actor := range s.Actors {
		v.actor(join("actors", name), name, actor)
	}
	for name, fault := range s.Faults {
		v.fault(join("faults", name), name, fault)
	}
	for i, step := range s.Steps {
		v.step(join("steps", i+1), step)
	}
	for name, arm := range s.Arms {
		v.arm(join("arms", name), name, arm)
	}
}

func (v validator) rule(at string, holds bool, message string) {
	if !holds {
		v.addf(at, "%s", message)
	}
}

// required stays quiet about a value that was there and could not be read.
func (v validator) required(at string, present bool, example string) {
	if !present && !slices.ContainsFunc(v.found, func(p problem) bool { return p.path == at }) {
		v.addf(at, "this is required: add %s", example)
	}
}

func (v validator) label(at, name string) {
	v.rule(at, len(validation.IsDNS1123Label(name)) == 0, "a name needs 1 to 63 lower-case letters, digits and hyphens, such as crash-after-pod")
}

func (v validator) pattern(at, pattern string) {
	_, err := path.Match(pattern, "")
	v.rule(at, err == nil, "not a valid pattern: use only * and ? as wildcards")
}

// literal checks a name in which placeholders are not filled in, so that one would match nothing.
func (v validator) literal(at, name string) {
	v.rule(at, !strings.Contains(name, "{{"), "no placeholder is filled in here: use the wildcard *")
}

// objects checks the kind and the name by which objects are selected.
func (v validator) objects(at, kind, name string) {
	v.rule(at+".kind", kind == "" || kind != strings.ToLower(kind), "write the kind as in a manifest, such as Pod or ConfigMap")
	v.objectName(at+".name", name)
}

func (v validator) objectName(at, name string) {
	v.pattern(at, name)
	v.rule(at, !strings.Contains(Values{Namespace: "arm"}.Expand(name), "{{"), "only {{namespace}} is filled in here: use the wildcard *")
}

func (v validator) each(at string, names []string, what string, valid []string) {
	for i, name := range names {
		v.add(join(at, i+1), suggest.Check(what, name, valid))
	}
}

func (v validator) optional(at, name, what string, valid []string) {
	if name != "" {
		v.add(at, suggest.Check(what, name, valid))
	}
}

// one checks that exactly one of the listed keys is set. A misspelt key has been reported already.
func (v validator) one(at, names string, set ...bool) {
	count := len(slices.DeleteFunc(set, func(isSet bool) bool { return !isSet }))
	explained := slices.ContainsFunc(v.found, func(p problem) bool { return p.path == at || strings.HasPrefix(p.path, at+".") })
	v.rule(at, count == 1 || count == 0 && explained, "give exactly one of "+names)
}

func (v validator) invariants() []string { return append(verify.Invariants(), keys(v.Expect)...) }
func (v validator) usable() []string     { return append(keys(v.Actors), keys(v.Faults)...) }

func (v validator) senders() []string {
	names := keys(v.Actors)
	for _, name := range names {
		if v.Actors[name].HasChild() {
			names = append(names, name+ChildSuffix)
		}
	}
	return names
}

// placeholders lets the words of Go's templates pass, which a kubectl argument may hold.
func (v validator) placeholders(at string, text []byte, valid []Placeholder) {
	for _, match := range placeholder.FindAllSubmatch(text, -1) {
		if name := Placeholder(match[1]); name != "end" && name != "else" {
			v.add(at, suggest.Check("placeholder", name, valid))
		}
	}
}

func (v validator) actor(at, name string, a Actor) {
	v.label(at, name)
	v.one(at, "builtin and command", a.Builtin != "", len(a.Command) > 0)
	if a.Builtin != "" {
		v.add(at+".builtin", suggest.Check("builtin", a.Builtin, Builtins))
		v.rule(at, a.Dir == "" && !a.SparkSubmit, "dir and sparkSubmit go only with command")
	} else {
		v.rule(at+".args", a.Args == nil, "args goes only with builtin: put these in command")
	}
	v.add(at+".role", suggest.Check("role", cmp.Or(a.Role, history.Subject), []history.Role{history.Subject, history.Remedy}))
	v.match(at+".ready", a.Ready)
	for file := range a.Files {
		v.rule(join(at+".files", file), filepath.IsLocal(file), "a file's name must stay inside {{scratch}}")
	}
	text, _ := json.Marshal(a)
	v.placeholders(at, text, actorPlaceholders)
}

func (v validator) match(at string, m *apiproxy.Match) {
	if m != nil {
		v.add(at, m.Validate())
		v.matchNames(at, m)
	}
}

func (v validator) matchNames(at string, m *apiproxy.Match) {
	if m != nil {
		v.optional(at+".actor", m.Actor, "actor", v.senders())
		v.literal(at+".name", m.Name)
	}
}

func (v validator) fault(at, name string, f Fault) {
	v.label(at, name)
	v.rule(at, !slices.Contains(keys(v.Actors), name), "an actor has this name too: rename one")
	v.one(at, "request, node, chaosMesh, kill, patch and delete",
		f.Request != nil, f.Node != "", f.ChaosMesh != nil, f.Kill != "", f.Patch != nil, f.Delete != nil)
	v.optional(at+".kill", f.Kill, "actor", v.senders())
	v.change(at, f.Patch, f.Delete)
	if f.Node != "" {
		v.add(at+".node", f.Node.Validate())
	}
	if f.ChaosMesh != nil {
		_, err := chaosmesh.Parse(Values{Namespace: "arm"}.ExpandManifest(f.ChaosMesh), "arm")
		v.add(at+".chaosMesh", err)
		v.placeholders(at+".chaosMesh", f.ChaosMesh, armPlaceholders)
	}
	if f.Request == nil {
		v.rule(at, f.After == nil && f.Nth == 0 && !f.Sticky && f.Do == "" && f.Code == 0 && f.Target == "" && !f.ProcessOnly,
			"after, nth, sticky, do, code, target and processOnly go only with request")
		return
	}
	v.add(at, f.ProxyFault(name).Validate())
	v.required(at+".request.actor", f.Request.Actor != "", "the actor that sends the request")
	v.matchNames(at+".request", f.Request)
	v.matchNames(at+".after", f.After)
	v.optional(at+".target", f.Target, "actor", v.senders())
}

func (v validator) change(at string, patch *Patch, remove *Delete) {
	if patch != nil {
		v.required(at+".patch.kind", patch.Kind != "", "a kind, such as Pod")
		v.required(at+".patch.merge", patch.Merge != nil, "the fields to change")
		v.objects(at+".patch", patch.Kind, patch.Name)
		v.rule(at+".patch.kind", patch.Kind != "Event", staged)
		v.rule(at+".patch.kind", patch.Kind != "Node", "a node changes only through a node fault, which is undone afterwards")
		v.placeholders(at+".patch.merge", patch.Merge, armPlaceholders)
	}
	if remove != nil {
		v.required(at+".delete.kind", remove.Kind != "", "a kind, such as Pod")
		v.objects(at+".delete", remove.Kind, remove.Name)
		v.rule(at+".delete.kind", remove.Kind != "Node", "use the fault {node: delete}, which is undone afterwards")
	}
}

const staged = "a scenario may not write events: they must come from Kubernetes"

func (v validator) step(at string, s Step) {
	v.one(at, "start, inject, release, apply, patch, delete, await and finish",
		s.Start != "", s.Inject != "", s.Release != "", s.Apply != nil, s.Patch != nil, s.Delete != nil, s.Await != nil, s.Finish != "")
	v.optional(at+".start", s.Start, "actor", keys(v.Actors))
	v.optional(at+".inject", s.Inject, "fault", keys(v.Faults))
	v.optional(at+".release", s.Release, "fault", keys(v.Faults))
	v.optional(at+".with", s.With, "actor or fault", v.usable())
	v.objectName(at+".finish", s.Finish)
	v.rule(at+".atMost", s.AtMost == 0 || s.Await != nil || s.Patch != nil || s.Delete != nil, "atMost goes only with await, patch and delete")
	v.change(at, s.Patch, s.Delete)
	if s.Apply != nil {
		head := s.Apply.Head()
		v.rule(at+".apply", head.APIVersion != "" && head.Kind != "" && head.Name != "", "an object needs apiVersion, kind and metadata.name")
		v.rule(at+".apply.metadata.namespace", head.Namespace == "" || head.Namespace == "{{namespace}}", "leave the namespace out: each arm has its own")
		v.rule(at+".apply.kind", head.Kind != "Event", staged)
		v.placeholders(at+".apply", s.Apply, armPlaceholders)
	}
	if s.Await != nil {
		v.condition(at+".await", *s.Await)
	}
}

func (v validator) conditions(at string, conditions Conditions) {
	for i, c := range conditions {
		v.condition(join(at, i+1), c)
		v.rule(join(at, i+1), c.Log == "" && !c.Settled, "only a step can await log or settled")
	}
}

func (v validator) condition(at string, c Condition) {
	v.one(at, "kind, fired, exited, request, quiet, log and settled",
		c.Kind != "", c.Fired != "", c.Exited != "", c.Request != nil, c.Quiet != 0, c.Log != "", c.Settled)
	v.rule(at, c.Kind != "" || c.Name == "" && c.CEL == "" && c.Age == 0 && c.Count == nil && !c.Gone, "name, cel, age, count and gone go only with kind")
	v.rule(at+".count", c.Count == nil || *c.Count >= 0, "a count cannot be negative")
	v.rule(at, !c.Gone || c.Count == nil && c.Age == 0, "gone goes with neither count nor age")
	v.rule(at, (c.Log == "") == (c.Actor == ""), "log and actor go together")
	v.objects(at, c.Kind, c.Name)
	v.placeholders(at+".log", []byte(c.Log), armPlaceholders)
	v.optional(at+".fired", c.Fired, "fault", keys(v.Faults))
	v.optional(at+".exited", c.Exited, "actor", keys(v.Actors))
	v.optional(at+".actor", c.Actor, "actor", keys(v.Actors))
	v.match(at+".request", c.Request)
	if c.CEL != "" {
		_, err := compile(c.CEL)
		v.add(at+".cel", err)
	}
}

func (v validator) arm(at, name string, arm Arm) {
	v.label(at, name)
	v.each(at+".use", arm.Use, "actor or fault", v.usable())
	v.each(at+".violates", arm.Violates, "invariant", v.invariants())
	for i, invariant := range arm.Violates {
		v.rule(join(at+".violates", i+1), !slices.Contains(v.Ignore, invariant), "ignore switches this invariant off: remove it here or there")
	}
	v.conditions(at+".end", arm.End)
	for i, used := range arm.Use {
		reached := slices.ContainsFunc(v.Steps, func(s Step) bool { return (s.Start == used || s.Inject == used) && s.within(arm) })
		if !reached && slices.Contains(v.usable(), used) {
			v.addf(join(at+".use", i+1), "no step of this arm starts or injects %s: add one", used)
		}
		fault := v.Faults[used]
		victims := []string{fault.Kill, fault.Target}
		if fault.Request != nil {
			victims = append(victims, fault.Request.Actor)
		}
		for _, victim := range victims {
			if actor := strings.TrimSuffix(victim, ChildSuffix); slices.Contains(keys(v.Actors), actor) && !arm.Uses(actor) {
				v.addf(join(at+".use", i+1), "the fault %s acts on %s: use that too", used, actor)
			}
		}
	}
}
