package explore

import (
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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

func (f Fault) crashes() bool { return f == CrashBefore || f == CrashAfter }

// FaultNames lists what ParseFaults takes: the faults, and the families crash and error.
func FaultNames() []string {
	names := []string{"crash", "error"}
	for _, f := range Faults {
		names = append(names, string(f))
	}
	return names
}

// ParseFaults returns the named faults, or all for no names. A fault also goes by its action in a scenario file.
func ParseFaults(names []string) ([]Fault, error) {
	if len(names) == 0 {
		return Faults, nil
	}
	named := func(f Fault, name string) bool {
		return name == string(f) || name == string(actions[f].Do) || name == "crash" && f.crashes() || name == "error" && actions[f].Code != 0
	}
	var errs []error
	for _, name := range names {
		if !slices.ContainsFunc(Faults, func(f Fault) bool { return named(f, name) }) {
			errs = append(errs, suggest.Unknown("fault", name, FaultNames()))
		}
	}
	return slices.DeleteFunc(slices.Clone(Faults), func(f Fault) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return named(f, name) })
	}), errors.Join(errs...)
}

// Shard is part Index, from 1, of Count parts of the plans. The zero value is all of them.
type Shard struct{ Index, Count int }

// ParseShard reads a shard such as 2/5. The empty text is the whole.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if text != "" && (indexErr != nil || countErr != nil || i < 1 || i > n) {
		return Shard{}, fmt.Errorf("--shard %q is not i/n with i from 1 to n: write one such as 2/5", text)
	}
	return Shard{i, n}, nil
}

// has goes by the name alone. Each machine learns for itself, and one write more or less must not move other plans.
func (s Shard) has(name string) bool {
	return s.Count == 0 || int64(crc32.ChecksumIEEE([]byte(name)))%int64(s.Count) == int64(s.Index-1)
}

// plan is one fault at one write.
type plan struct {
	name  string
	kind  Fault
	write write
	fault scenario.RequestFault
	slo   time.Duration
}

// plans goes fault by fault, so that a short budget is spent on crashes at every write.
func (m *model) plans(faults []Fault) (all []plan) {
	for _, kind := range faults {
		frozen := map[[2]apiproxy.Match]bool{}
		for i, w := range m.writes {
			p := plan{name: planName(kind, w), kind: kind, write: w, fault: m.fault(kind, w), slo: m.slo}
			if p.fault.Sticky {
				p.slo += m.cleanUp
			}
			if kind == FrozenWatch {
				if !m.freeze(&p.fault, i) || frozen[[2]apiproxy.Match{*p.fault.Request, *p.fault.After}] {
					continue
				}
				frozen[[2]apiproxy.Match{*p.fault.Request, *p.fault.After}] = true
			}
			if slices.ContainsFunc(all, func(other plan) bool { return other.name == p.name }) {
				p.name = hashed(p.name, w)
			}
			all = append(all, p)
		}
	}
	return all
}

func (m *model) fault(kind Fault, w write) scenario.RequestFault {
	f := actions[kind]
	f.Request = &w.Match
	if w.nth > 1 {
		f.Nth = w.nth
	}
	if kind.crashes() && w.owner() != w.Actor {
		f.Target = w.owner() // A child dies with its container.
	}
	// A controller must get over an error that passes. In any other program the client's retries would hide it.
	f.Sticky = f.Code != 0 && !m.habits[w.Actor].controller
	return f
}

// freeze has f keep a controller from seeing its own write number i, and reports whether it would see it at all.
// The watch freezes on the write before, where a fault can name that, since the write's own event races its reply.
func (m *model) freeze(f *scenario.RequestFault, i int) bool {
	w := m.writes[i]
	resource, _, _ := strings.Cut(w.Resource, "/")
	f.Request, f.Nth, f.After = &apiproxy.Match{Actor: w.owner(), Verb: "watch", Resource: resource}, 0, &w.Match
	if before := m.writes[max(0, i-1)]; before.nth == 1 && before.step == w.step {
		f.After = &before.Match
	}
	owner := m.habits[w.owner()]
	return owner.controller && slices.Contains(owner.watches, resource)
}

const maxName = 63

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func planName(kind Fault, w write) string {
	words := fmt.Sprintf("%s %s %s %s", kind, w.Verb, w.Resource, w.Name)
	if w.nth > 1 {
		words += fmt.Sprint(" ", w.nth)
	}
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(words), "-"), "-")
	if len(name) > maxName {
		return hashed(name, w)
	}
	return name
}

func hashed(name string, w write) string {
	return fmt.Sprintf("%s-%08x", strings.TrimRight(name[:min(len(name), maxName-9)], "-"), crc32.ChecksumIEEE([]byte(w.String())))
}
