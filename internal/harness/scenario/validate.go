package scenario

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

func (s *Scenario) validate(found *problems) {
	v := validator{s, found}
	v.required("formatVersion", s.FormatVersion > 0, "formatVersion: 2")
	v.required("slo", s.SLO > 0, "slo: 10s")
	v.required("steps", len(s.Steps) > 0, "at least one step")
	v.required("arms", len(s.Arms) > 0, "at least one arm")

	v.label("name", s.Name)
	v.only("only", s.Only)
	if s.Namespace != "" {
		v.label("namespace", s.Namespace)
	}
	if s.JobLabel != "" {
		v.labelKey("jobLabel", s.JobLabel)
	}
	for i, key := range s.SameJob {
		v.labelKey(join("sameJob", i+1), key)
	}
	v.judgement()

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
	v.fix()
}

// judgement checks the keys that say what the arms are held to.
func (v validator) judgement() {
	for name := range v.SLOs {
		v.add(join("slos", name), suggest.Check("invariant", name, v.invariants()))
	}
	v.each("ignore", v.Ignore, "invariant", verify.Invariants())

	for i, pattern := range v.Recovers {
		v.pattern(join("recovers", i+1), pattern)
		v.literal(join("recovers", i+1), pattern)
	}

	taken := append(v.builtInInvariants(), EndState)
	for name, conditions := range v.Expect {
		at := join("expect", name)
		v.label(at, name)
		v.rule(at, !slices.Contains(taken, name), "this name is taken: choose another")
		v.required(at, len(conditions) > 0, "at least one condition")
		v.conditions(at, conditions)
	}
}

func (v validator) only(at string, only *Only) {
	if only == nil {
		return
	}
	limited := len(only.Clusters)+len(only.Real)+len(only.Versions) > 0
	v.required(at+".clusters", limited, "at least one cluster, or else real or versions")
	v.required(at+".because", only.Because != "", "the reason")

	v.each(at+".clusters", only.Clusters, "cluster", ClusterKinds)
	v.each(at+".real", only.Real, "system", systems.Names())
	for name, versions := range only.Versions {
		v.optional(join(at+".versions", name), name, "system", systems.Names())
		v.required(join(at+".versions", name), len(versions) > 0, "at least one version")
	}
}

func (v validator) actor(at, name string, a Actor) {
	v.label(at, name)
	v.one(at, "builtin and command", a.Builtin != "", len(a.Command) > 0)
	if a.Builtin != "" {
		v.optional(at+".builtin", string(a.Builtin), "builtin", systems.BuiltinNames())
		v.rule(at, a.Dir == "" && !a.SparkSubmit, "dir and sparkSubmit go only with command")
		v.rule(at+".setup", a.Setup == nil, "setup goes only with command")
	} else {
		v.rule(at+".args", a.Args == nil, "args goes only with builtin: put these in command")
	}

	if a.Traits().InPods {
		v.rule(at, reflect.DeepEqual(a, Actor{Builtin: a.Builtin}),
			"a kubelet starts this actor, so it takes no other key: give the settings to whatever submits the job")
		for other, spec := range v.Actors {
			v.rule(at, other >= name || !spec.Traits().InPods, "one such actor stands for all the drivers of an arm: remove this one")
		}
	}

	v.add(at+".role", suggest.Check("role", a.EffectiveRole(), []history.Role{history.Subject, history.Remedy}))
	v.match(at+".ready", a.Ready)
	if a.Owns != "" {
		v.rule(at+".owns", len(validation.IsValidLabelValue(a.Owns)) == 0, "write the value of the driver's jobLabel")
		v.rule(at+".owns", a.Readiness() == nil,
			"an actor that keeps running has no exit status to give: let it call 'sparkgap owner'")
	}
	for file := range a.Files {
		v.rule(join(at+".files", file), filepath.IsLocal(file), "a file's name must stay inside {{scratch}}")
	}

	text, _ := json.Marshal(a) // It has only strings in it.
	v.placeholders(at, text, actorPlaceholders)
}

func (v validator) fault(at, name string, f Fault) {
	v.label(at, name)
	_, isActor := v.Actors[name]
	v.rule(at, !isActor, "an actor has this name too: rename one")

	if f == nil {
		v.rule(at, v.explained(at), "say what the fault does, as in {kill: NAME}")
		return
	}
	f.Validate(Checker{v, at})
}

func (v validator) step(at string, s Step) {
	v.one(at, "start, inject, release, apply, applyFile, patch, delete, await and finish",
		s.Start != "", s.Inject != "", s.Release != "", s.Apply != nil, s.ApplyFile != "",
		s.Patch != nil, s.Delete != nil, s.Await != nil, s.Finish != "")

	v.optional(at+".start", s.Start, "actor", keys(v.Actors))
	v.optional(at+".inject", s.Inject, "fault", keys(v.Faults))
	v.optional(at+".release", s.Release, "fault", keys(v.Faults))
	v.optional(at+".with", s.With, "actor or fault", v.usable())
	v.literal(at+".applyFile", s.ApplyFile)
	v.objectName(at+".finish", s.Finish)

	waits := s.Await != nil || s.Patch != nil || s.Delete != nil
	v.rule(at+".atMost", s.AtMost == 0 || waits, "atMost goes only with await, patch and delete")

	if s.Apply != nil {
		v.manifest(at+".apply", s.Apply)
	}
	if s.Patch != nil {
		v.patch(at+".patch", s.Patch)
	}
	if s.Delete != nil {
		v.delete(at+".delete", s.Delete)
	}
	if s.Await != nil {
		v.condition(at+".await", *s.Await)
	}
}

const noEvents = "a scenario may not write events: they must come from Kubernetes"

func (v validator) manifest(at string, manifest Manifest) {
	head := manifest.Head()
	complete := head.APIVersion != "" && head.Kind != "" && head.Name != ""
	v.rule(at, complete, "an object needs apiVersion, kind and metadata.name")

	inTheArm := slices.Contains([]string{"", "{{namespace}}", v.Namespace}, head.Namespace)
	v.rule(at+".metadata.namespace", inTheArm, "leave the namespace out: each arm has its own")
	v.rule(at+".kind", head.Kind != "Event", noEvents)
	v.placeholders(at, manifest, armPlaceholders)
}

func (v validator) patch(at string, patch *Patch) {
	v.required(at+".kind", patch.Kind != "", "a kind, such as Pod")
	v.required(at+".merge", patch.Merge != nil, "the fields to change")
	v.objects(at, patch.Kind, patch.Name)
	v.rule(at+".kind", patch.Kind != "Event", noEvents)
	v.rule(at+".kind", patch.Kind != "Node", "a node changes only through a node fault, which is undone afterwards")
	v.placeholders(at+".merge", patch.Merge, armPlaceholders)
}

func (v validator) delete(at string, target *Delete) {
	v.required(at+".kind", target.Kind != "", "a kind, such as Pod")
	v.objects(at, target.Kind, target.Name)
	v.rule(at+".kind", target.Kind != "Node", "use the fault {node: delete}, which is undone afterwards")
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

	narrowed := c.Name != "" || c.CEL != "" || c.Age != 0 || c.Count != nil || c.Gone
	v.rule(at, c.Kind != "" || !narrowed, "name, cel, age, count and gone go only with kind")
	v.rule(at+".count", c.Count == nil || *c.Count >= 0, "a count cannot be negative")
	v.rule(at, !c.Gone || c.Count == nil && c.Age == 0, "gone goes with neither count nor age")
	v.objects(at, c.Kind, c.Name)
	if c.CEL != "" {
		_, err := compile(c.CEL)
		v.add(at+".cel", err)
	}

	v.rule(at, (c.Log == "") == (c.Actor == ""), "log and actor go together")
	v.placeholders(at+".log", []byte(c.Log), armPlaceholders)
	v.optional(at+".fired", c.Fired, "fault", keys(v.Faults))
	v.optional(at+".exited", c.Exited, "actor", keys(v.Actors))
	v.optional(at+".actor", c.Actor, "actor", keys(v.Actors))
	v.match(at+".request", c.Request)
}

func (v validator) arm(at, name string, arm Arm) {
	v.label(at, name)
	v.only(at+".only", arm.Only)
	v.conditions(at+".end", arm.End)

	v.each(at+".violates", arm.Violates, "invariant", append(v.invariants(), SubjectFailed))
	for i, invariant := range arm.Violates {
		v.rule(join(at+".violates", i+1), !slices.Contains(v.Ignore, invariant),
			"ignore switches this invariant off: remove it here or there")

		_, isOwn := v.Expect[invariant]
		isNewer := slices.Contains(verify.Invariants(), invariant) && !slices.Contains(v.builtInInvariants(), invariant)
		v.rule(join(at+".violates", i+1), isOwn || !isNewer,
			"a file of version 1 is not held to this invariant: write formatVersion: 2")
	}

	v.uses(at+".use", arm)
}

// uses checks the list of an arm's actors and faults.
func (v validator) uses(at string, arm Arm) {
	if v.RunsJobs() {
		hasDriver := slices.ContainsFunc(arm.Use, func(used string) bool { return v.Actors[used].Traits().InPods })
		v.rule(at, hasDriver, "a real job needs the actor {builtin: driver}: start it first, and use it in each arm")
	}

	v.each(at, arm.Use, "actor or fault", v.usable())
	for i, used := range arm.Use {
		v.use(join(at, i+1), used, arm)
	}
}

// use checks that an actor or a fault that an arm lists can take part in it.
func (v validator) use(at, used string, arm Arm) {
	brings := func(s Step) bool { return (s.Start == used || s.Inject == used) && s.within(arm) }
	if slices.Contains(v.usable(), used) && !slices.ContainsFunc(v.Steps, brings) {
		v.addf(at, "no step of this arm starts or injects %s: add one", used)
	}

	fault := v.Faults[used]
	if fault == nil {
		return
	}
	for _, target := range fault.Needs().Actors {
		actor := ActorOf(target)
		if _, exists := v.Actors[actor]; exists && !arm.Uses(actor) {
			v.addf(at, "the fault %s acts on %s: use that too", used, actor)
		}
	}
}
