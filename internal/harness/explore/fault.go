package explore

import (
	"errors"
	"slices"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// Fault is a kind of fault that the explorer tries at each write.
type Fault string

// The faults.
const (
	CrashBefore Fault = "crash-before"
	CrashAfter  Fault = "crash-after"
	Error500    Fault = "error-500"
	Error409    Fault = "error-409"
	Error429    Fault = "error-429"
	LostReply   Fault = "lost-reply"
	FrozenWatch Fault = "frozen-watch"
)

// Faults lists them in the order in which they are tried.
var Faults = []Fault{CrashBefore, CrashAfter, Error500, Error409, Error429, LostReply, FrozenWatch}

// actions holds what each fault does.
var actions = map[Fault]scenario.RequestFault{
	CrashBefore: {Do: apiproxy.KillBefore},
	CrashAfter:  {Do: apiproxy.KillAfter},
	Error500:    {Do: apiproxy.Answer, Code: 500},
	Error409:    {Do: apiproxy.Answer, Code: 409},
	Error429:    {Do: apiproxy.Answer, Code: 429},
	LostReply:   {Do: apiproxy.DropReply},
	FrozenWatch: {Do: apiproxy.FreezeWatch},
}

// The families of faults, each of which goes by one name.
const (
	crashFamily = "crash"
	errorFamily = "error"
)

func (f Fault) crashes() bool { return f == CrashBefore || f == CrashAfter }

// goesBy reports whether a name is the fault's own, its family's, or that of its action in a scenario file.
func (f Fault) goesBy(name string) bool {
	switch name {
	case crashFamily:
		return f.crashes()
	case errorFamily:
		return actions[f].Code != 0
	}
	return name == string(f) || name == string(actions[f].Do)
}

// FaultNames lists what ParseFaults takes: the faults, and the families crash and error.
func FaultNames() []string {
	names := []string{crashFamily, errorFamily}
	for _, f := range Faults {
		names = append(names, string(f))
	}
	return names
}

// ParseFaults returns the named faults, or all for no names.
func ParseFaults(names []string) ([]Fault, error) {
	if len(names) == 0 {
		return Faults, nil
	}

	var errs []error
	for _, name := range names {
		if !slices.ContainsFunc(Faults, func(f Fault) bool { return f.goesBy(name) }) {
			errs = append(errs, suggest.Unknown("fault", name, FaultNames()))
		}
	}

	var chosen []Fault
	for _, f := range Faults {
		if slices.ContainsFunc(names, f.goesBy) {
			chosen = append(chosen, f)
		}
	}
	return chosen, errors.Join(errs...)
}
