package explore

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

// plan is one fault at one write.
type plan struct {
	name  string
	kind  Fault
	write write
	fault scenario.RequestFault
	slo   time.Duration
}

// plans goes fault by fault, so that a short budget is spent on crashes at every write.
func (m *model) plans(faults []Fault) []plan {
	var all []plan
	for _, kind := range faults {
		if kind == FrozenWatch {
			all = append(all, m.freezePlans()...)
			continue
		}

		for _, w := range m.writes {
			all = append(all, m.plan(kind, w, m.faultAt(kind, w)))
		}
	}

	// Writes that differ only in their actor or their punctuation give the same name.
	taken := map[string]bool{}
	for i, p := range all {
		if taken[p.name] {
			all[i].name = hashed(p.name, p.write)
		}
		taken[all[i].name] = true
	}
	return all
}

func (m *model) plan(kind Fault, w write, fault scenario.RequestFault) plan {
	p := plan{name: planName(kind, w), kind: kind, write: w, fault: fault, slo: m.slo}
	if fault.Sticky {
		p.slo += m.cleanUp
	}
	return p
}

func (m *model) faultAt(kind Fault, w write) scenario.RequestFault {
	f := actions[kind]
	f.Request = &w.Match
	if w.nth > 1 {
		f.Nth = w.nth
	}

	if kind.crashes() && w.byChild() {
		f.Target = w.owner() // A child dies with its container.
	}

	// A controller must get over an error that passes. In any other program the client's retries would hide it.
	f.Sticky = f.Code != 0 && !m.isController(w.Actor)
	return f
}

// freezePlans keep a controller from seeing each of its own writes that it would see at all.
func (m *model) freezePlans() []plan {
	type freeze struct{ watch, after apiproxy.Match }
	planned := map[freeze]bool{}

	var plans []plan
	for i, w := range m.writes {
		resource, _, _ := strings.Cut(w.Resource, "/")
		owner := m.profiles[w.owner()]
		if !owner.controller || !slices.Contains(owner.watches, resource) {
			continue
		}

		// The watch freezes on the write before, where a fault can name that, since the write's own event races its reply.
		f := freeze{watch: apiproxy.Match{Actor: w.owner(), Verb: "watch", Resource: resource}, after: w.Match}
		if before := m.writes[max(0, i-1)]; before.nth == 1 && before.step == w.step {
			f.after = before.Match
		}
		if planned[f] {
			continue
		}
		planned[f] = true

		fault := actions[FrozenWatch]
		fault.Request, fault.After = &f.watch, &f.after
		plans = append(plans, m.plan(FrozenWatch, w, fault))
	}
	return plans
}

// maxName is the longest name that a scenario may have.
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

// hashed ends a name with a hash of its write, and shortens it as far as that needs.
func hashed(name string, w write) string {
	suffix := fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(w.String())))

	name = name[:min(len(name), maxName-len(suffix))]
	return strings.TrimRight(name, "-") + suffix
}
