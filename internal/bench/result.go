package bench

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/version"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Result is all that a run has measured. A figure that is absent was not measured.
type Result struct {
	FormatVersion int `json:"formatVersion"`
	// Complete is false until the run has ended.
	Complete bool `json:"complete"`
	Size
	Sparkgap   string     `json:"sparkgap"`
	Kubernetes string     `json:"kubernetes"`
	CPU        string     `json:"cpu"`
	Cores      int        `json:"cores"`
	Targets    []Target   `json:"targets"`
	Contenders []*Figures `json:"contenders"`
}

// Figures is one contender's part of a Result.
type Figures struct {
	Name name `json:"name"`
	// Command is empty if the contender did not run.
	Command string `json:"command,omitempty"`
	Version string `json:"version,omitempty"`

	PastGrace Latency `json:"pastGrace,omitzero"`
	// PastStamp counts the grace from the end of the creationTimestamp's second. It is kept for the descheduler, which
	// knows no better.
	PastStamp Latency `json:"pastStamp,omitzero"`
	// Visible is from a pod's create request to its arrival on a watch.
	Visible Latency `json:"visible,omitzero"`
	// AmongFew is PastGrace among a tenth of the pods.
	AmongFew Latency `json:"amongFew,omitzero"`
	Rounds   []Round `json:"rounds,omitempty"`

	PeakRSS  Memory    `json:"peakRSSBytes,omitzero"`
	Requests *Requests `json:"requests,omitempty"`
	// PodLists is the list requests for pods at a start. Fewer with streaming on shows that it took effect.
	PodLists struct {
		Streamed int `json:"streamed"`
		Listed   int `json:"listed"`
	} `json:"podLists,omitzero"`

	// Wedges counts warm-ups and untimed rounds too, as Missed and Wrong do. Protected is zero until the pods that
	// must stay have been counted.
	Wedges    int   `json:"wedges"`
	Missed    int   `json:"missed"`
	Protected int   `json:"protected"`
	Wrong     Wrong `json:"wrong"`

	// Storm is the guard's alone. It is counted in none of the figures above.
	Storm *Storm `json:"storm,omitempty"`
}

// Round is one timed round.
type Round struct {
	Quantiles
	CPUSeconds float64 `json:"cpuSeconds,omitempty"`
}

// Memory is a process's peak resident set.
type Memory struct {
	AmongFew  int64 `json:"amongFew,omitempty"`
	Streamed  int64 `json:"streamed,omitempty"`
	Listed    int64 `json:"listed,omitempty"`
	Restarted int64 `json:"restarted,omitempty"`
}

// Wrong counts actions on wedges within their grace, and on drivers that had their ConfigMap in time.
type Wrong struct {
	Early   int `json:"early"`
	Slow    int `json:"slow"`
	Healthy int `json:"healthy"`
}

func (w Wrong) total() int { return w.Early + w.Slow + w.Healthy }

// Requests is what a contender sent while nothing happened, and while it cleared some wedges.
type Requests struct {
	Idle        Tally   `json:"idle"`
	IdleSeconds float64 `json:"idleSeconds"`
	Busy        Tally   `json:"busy"`
	Wedges      int     `json:"wedges"`
}

func (q *Requests) perWedge() float64 { return float64(q.Busy.total()) / float64(q.Wedges) }

// Tally counts requests by verb and resource, apart from watches and leases.
type Tally map[string]int

const listPods = "list pods"

func tally(entries []history.Entry, actor name) Tally {
	t := Tally{}
	for _, e := range entries {
		r := e.Request
		if r == nil || r.Actor != string(actor) || r.Verb == "watch" || r.Resource == "leases" {
			continue
		}

		// A request has either a path or a resource.
		resource := strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/")
		t[r.Verb+" "+r.Path+resource]++
	}
	return t
}

func (t Tally) total() (sum int) {
	for _, n := range t {
		sum += n
	}
	return sum
}

// Quantiles sums up times in milliseconds.
type Quantiles struct {
	N   int     `json:"n"`
	P50 float64 `json:"p50Ms"`
	P95 float64 `json:"p95Ms"`
	P99 float64 `json:"p99Ms"`
	Max float64 `json:"maxMs"`
}

// Latency is Quantiles with the sorted samples behind them.
type Latency struct {
	Quantiles
	Samples []float64 `json:"samplesMs"`
}

func (l *Latency) add(samples []float64) {
	l.Samples = append(l.Samples, samples...)
	if len(l.Samples) == 0 {
		return
	}
	slices.Sort(l.Samples)

	// The nearest rank: always a time that was measured.
	at := func(percent int) float64 { return l.Samples[(len(l.Samples)*percent+99)/100-1] }
	l.Quantiles = Quantiles{N: len(l.Samples), P50: at(50), P95: at(95), P99: at(99), Max: at(100)}
}

func (f *Figures) addRound(o outcome, cpuSeconds float64) Quantiles {
	var round Latency
	round.add(o.pastGrace)
	f.Rounds = append(f.Rounds, Round{round.Quantiles, cpuSeconds})

	f.PastGrace.add(o.pastGrace)
	f.Visible.add(o.visible)
	if f.Name == descheduler {
		f.PastStamp.add(o.pastStamp)
	}
	return round.Quantiles
}

func (f *Figures) cpuSeconds() float64 {
	var total float64
	for _, round := range f.Rounds {
		total += round.CPUSeconds
	}
	return total
}

func (f *Figures) label() string {
	if f.Name == sweeper {
		return "sweeper (model)"
	}
	return string(f.Name)
}

func newResult(o Options, kubernetes string) *Result {
	r := &Result{
		FormatVersion: 1,
		Size:          o.Size,
		Sparkgap:      version.String(),
		Kubernetes:    kubernetes,
		CPU:           cpuModel(),
		Cores:         runtime.NumCPU(),
	}

	for _, n := range names {
		r.Contenders = append(r.Contenders, &Figures{Name: n, Command: o.describe(n)})
	}

	if info, err := buildinfo.ReadFile(o.DeschedulerBin); err == nil {
		r.of(descheduler).Version = info.Main.Version
	}
	return r
}

func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if model := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); model != nil {
		return string(model[1])
	}
	return runtime.GOARCH
}

// of returns nil for a name that is no contender's.
func (r *Result) of(n name) *Figures {
	if i := slices.IndexFunc(r.Contenders, func(f *Figures) bool { return f.Name == n }); i >= 0 {
		return r.Contenders[i]
	}
	return nil
}

// Mistakes returns an error if the guard acted wrongly or missed a wedge, which no machine excuses.
func (r *Result) Mistakes() error {
	g := r.of(guard)

	wrong, missed := g.Wrong.total(), g.Missed
	if g.Storm != nil {
		wrong += g.Storm.Wrong.total()
		missed += g.Storm.Missed
	}

	if wrong+missed > 0 {
		return fmt.Errorf("the guard took %d wrong actions and missed %d wedges", wrong, missed)
	}
	return nil
}
