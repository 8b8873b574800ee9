package explore

import (
	"errors"
	"slices"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// Fault is a kind of fault that the explorer tries.
type Fault string

// The faults that strike a write itself.
const (
	CrashBefore Fault = "crash-before"
	CrashAfter  Fault = "crash-after"
	Error500    Fault = "error-500"
	Error409    Fault = "error-409"
	Error429    Fault = "error-429"
	LostReply   Fault = "lost-reply"
	FrozenWatch Fault = "frozen-watch"
)

// A user's actions, which race a write or come while the operator is down.
const (
	Edit     Fault = "edit"
	Annotate Fault = "annotate"
	Suspend  Fault = "suspend"
	Delete   Fault = "delete"
	Recreate Fault = "recreate"

	EditWhileDown     Fault = "edit-while-down"
	AnnotateWhileDown Fault = "annotate-while-down"
	SuspendWhileDown  Fault = "suspend-while-down"
	DeleteWhileDown   Fault = "delete-while-down"
	RecreateWhileDown Fault = "recreate-while-down"
)

// The faults of a recovery, and of the driver's node.
const (
	Rerun     Fault = "rerun"
	Refusal   Fault = "refusal"
	Outage    Fault = "outage"
	LateChild Fault = "late-child"

	DiskPressure Fault = "disk-pressure"
	Taint        Fault = "taint"
)

// family is a name for several faults.
type family string

const (
	crashFamily    family = "crash"
	errorFamily    family = "error"
	raceFamily     family = "race"
	downFamily     family = "while-down"
	recoveryFamily family = "recovery"
	nodeFamily     family = "node"
)

// kind is all that the explorer knows of a fault.
type kind struct {
	fault  Fault
	family family
	// plans returns a plan for each write at which the fault applies.
	plans func(*model, Fault) []plan
	// when ends a finding's title. Its arguments are the program and the write.
	when string
}

// kinds is in the order of the grids' columns.
var kinds = []kind{
	{CrashBefore, crashFamily, (*model).requestPlans, "%[1]s dies before %[2]s"},
	{CrashAfter, crashFamily, (*model).requestPlans, "%[1]s dies after %[2]s"},
	{Error500, errorFamily, (*model).requestPlans, "%[2]s gets a 500"},
	{Error409, errorFamily, (*model).requestPlans, "%[2]s gets a 409"},
	{Error429, errorFamily, (*model).requestPlans, "%[2]s gets a 429"},
	{LostReply, "", (*model).requestPlans, "the reply to %[2]s is lost"},
	{FrozenWatch, "", (*model).freezePlans, "the cache of %[1]s lags behind %[2]s"},

	{Rerun, recoveryFamily, (*model).rerunPlans, "%[1]s dies after %[2]s and is run again"},
	{Refusal, recoveryFamily, (*model).refusalPlans, "%[2]s is refused for a while"},
	{Outage, recoveryFamily, (*model).outagePlans, "%[1]s restarts into an API outage after %[2]s"},
	{LateChild, recoveryFamily, (*model).lateChildPlans, "spark-submit outlives %[1]s and is late with %[2]s"},

	{DiskPressure, nodeFamily, (*model).nodePlans, "the node runs out of disk before %[2]s"},
	{Taint, nodeFamily, (*model).nodePlans, "the node is tainted before %[2]s"},

	{Annotate, raceFamily, (*model).racePlans, "it is annotated just before %[2]s"},
	{Edit, raceFamily, (*model).racePlans, "its spec is edited just before %[2]s"},
	{Suspend, raceFamily, (*model).racePlans, "it is suspended just before %[2]s"},
	{Delete, raceFamily, (*model).racePlans, "it is deleted just before %[2]s"},
	{Recreate, raceFamily, (*model).racePlans, "it is deleted and created again just before %[2]s"},

	{AnnotateWhileDown, downFamily, (*model).downPlans, "it is annotated while %[1]s is down after %[2]s"},
	{EditWhileDown, downFamily, (*model).downPlans, "its spec is edited while %[1]s is down after %[2]s"},
	{SuspendWhileDown, downFamily, (*model).downPlans, "it is suspended while %[1]s is down after %[2]s"},
	{DeleteWhileDown, downFamily, (*model).downPlans, "it is deleted while %[1]s is down after %[2]s"},
	{RecreateWhileDown, downFamily, (*model).downPlans, "it is deleted and created again while %[1]s is down after %[2]s"},
}

// triedFirst has the crashes, and then faults of each other family, so that a short budget is spent on all of them.
var triedFirst = []Fault{CrashBefore, CrashAfter, Error500, Rerun, Refusal, DiskPressure, Annotate, EditWhileDown}

// turn orders the faults by when they are tried.
func (f Fault) turn() int {
	if i := slices.Index(triedFirst, f); i >= 0 {
		return i
	}
	return len(triedFirst)
}

// kind returns the zero value for a fault that is not in the table, as one from a newer sparkgap's result is not.
func (f Fault) kind() kind {
	for _, k := range kinds {
		if k.fault == f {
			return k
		}
	}
	return kind{}
}

func (f Fault) crashes() bool { return f == CrashBefore || f == CrashAfter }

// goesBy reports whether a name is the fault's own, its family's, or that of its action in a scenario file.
func (f Fault) goesBy(name string) bool {
	names := []string{string(f), string(f.kind().family), string(requestFaults[f].Do)}
	return name != "" && slices.Contains(names, name)
}

// FaultNames lists what ParseFaults takes: the families, and then the faults.
func FaultNames() []string {
	var families, faults []string
	for _, k := range kinds {
		faults = append(faults, string(k.fault))
		if k.family != "" {
			families = append(families, string(k.family))
		}
	}
	return append(slices.Compact(families), faults...)
}

// ParseFaults returns the named faults, in the order of the table. It returns nil for no names.
func ParseFaults(names []string) ([]Fault, error) {
	var errs []error
	for _, name := range names {
		if !slices.ContainsFunc(kinds, func(k kind) bool { return k.fault.goesBy(name) }) {
			errs = append(errs, suggest.Unknown("fault", name, FaultNames()))
		}
	}

	var chosen []Fault
	for _, k := range kinds {
		if slices.ContainsFunc(names, k.fault.goesBy) {
			chosen = append(chosen, k.fault)
		}
	}
	return chosen, errors.Join(errs...)
}

// defaultFaults is all of them. With a remedy it leaves out the rerun: no remedy keeps a job from being run twice.
func (s *Subject) defaultFaults() []Fault {
	var faults []Fault
	for _, k := range kinds {
		if k.fault != Rerun || len(s.remedies) == 0 {
			faults = append(faults, k.fault)
		}
	}
	return faults
}
