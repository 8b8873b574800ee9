package journal

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

// Op is what failed.
type Op string

// The values of the label op.
const (
	OpRead  Op = "read"
	OpWrite Op = "write"
	OpWatch Op = "watch"
	OpAudit Op = "audit"
	OpEvent Op = "event"
)

// Failed counts err, unless it is nil, and returns it.
func (j *Journal) Failed(op Op, namespace string, err error) error {
	if err != nil {
		j.count(op, namespace)
	}
	return err
}

// ReadFailed counts a failed live read, and says in its error that nothing was done.
func (j *Journal) ReadFailed(namespace string, err error) error {
	return j.Failed(OpRead, namespace, fmt.Errorf("unknown, so left alone: %w", err))
}

// WatchFailed counts a failed list or watch, under no namespace.
func (j *Journal) WatchFailed() { j.count(OpWatch, "") }

func (j *Journal) count(failed Op, namespace string) {
	j.metrics.errors.WithLabelValues(string(failed), namespace).Inc()
}

// Publish serves the journal's metrics from controller-runtime's registry while mgr runs. That registry is global: of
// two journals of the same remedy in one process, only the first is served.
func (j *Journal) Publish(mgr manager.Manager) error {
	return mgr.Add(control.OnEveryReplica(func(ctx context.Context) {
		if err := ctrlmetrics.Registry.Register(j.metrics); err != nil {
			mgr.GetLogger().Error(err, "Metrics are not served", "remedy", j.remedy)
			return
		}
		defer ctrlmetrics.Registry.Unregister(j.metrics)

		<-ctx.Done()
	}))
}

// metrics is a prometheus.Collector. Its gauges are computed from the open cases at each scrape.
type metrics struct {
	journal *Journal
	causes  []string

	wedged, oldest, pending, dryRun, atCeiling *prometheus.Desc

	actions, errors, limited, recovered *prometheus.CounterVec

	timeToClear prometheus.Histogram
}

func newMetrics(j *Journal, causes []string) *metrics {
	const prefix = "sparkgap_guard_"
	labels := prometheus.Labels{"remedy": j.remedy}

	gauge := func(name, help string, variableLabels ...string) *prometheus.Desc {
		return prometheus.NewDesc(prefix+name, help, variableLabels, labels)
	}
	counters := func(name, help string, variableLabels ...string) *prometheus.CounterVec {
		options := prometheus.CounterOpts{Name: prefix + name, Help: help, ConstLabels: labels}
		return prometheus.NewCounterVec(options, append(variableLabels, "namespace"))
	}

	m := &metrics{
		journal: j,
		causes:  causes,

		wedged:    gauge("wedged", "Objects that are past their grace and not yet cleared.", "cause"),
		oldest:    gauge("oldest_wedged_seconds", "How long the oldest wedged object is past its grace."),
		pending:   gauge("pending_actions", "Actions that were accepted and have yet to take effect."),
		dryRun:    gauge("dry_run", "1 if the remedy only reports."),
		atCeiling: gauge("ceiling_reached", "1 while the ceiling on actions an hour keeps the remedy from acting."),

		actions:   counters("actions_total", "Actions taken, or reported by a dry run.", "action", "dry_run"),
		errors:    counters("errors_total", "Failed requests and audit writes.", "op"),
		limited:   counters("rate_limited_total", "Attempts that the rate limit delayed."),
		recovered: counters("recovered_total", "Reported candidates that came right without the guard."),

		timeToClear: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:        prefix + "time_to_clear_seconds",
			Help:        "From the end of the grace until the action took effect.",
			ConstLabels: labels,
			Buckets:     []float64{.01, .03, .1, .3, 1, 3, 10, 30, 60, 150, 300, 900},
		}),
	}

	// The other series appear with their first count, since only then is their namespace known.
	m.errors.WithLabelValues(string(OpWatch), "")
	return m
}

func (m *metrics) ended(c *Case, step Step) {
	switch step {
	case Cleared:
		m.timeToClear.Observe(time.Since(c.due).Seconds())
	case Recovered:
		m.recovered.WithLabelValues(c.Namespace).Inc()
	}
}

func (m *metrics) counters() []prometheus.Collector {
	return []prometheus.Collector{m.actions, m.errors, m.limited, m.recovered, m.timeToClear}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{m.wedged, m.oldest, m.pending, m.dryRun, m.atCeiling} {
		out <- desc
	}

	for _, counter := range m.counters() {
		counter.Describe(out)
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}

	open := m.journal.backlog()
	for _, cause := range m.causes {
		gauge(m.wedged, float64(open.byCause[cause]), cause)
	}
	gauge(m.oldest, open.oldest.Seconds())
	gauge(m.pending, float64(open.pending))
	gauge(m.dryRun, oneIf(!m.journal.options.Apply))
	gauge(m.atCeiling, oneIf(m.journal.ceiling.wait(time.Now()) > 0))

	for _, counter := range m.counters() {
		counter.Collect(out)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// backlog sums up the open cases.
type backlog struct {
	byCause map[string]int
	pending int
	oldest  time.Duration // past its grace
}

func (j *Journal) backlog() backlog {
	j.mu.Lock()
	defer j.mu.Unlock()

	open := backlog{byCause: map[string]int{}}
	for _, c := range j.cases {
		open.byCause[c.cause]++
		open.oldest = max(open.oldest, time.Since(c.due))
		if c.pending {
			open.pending++
		}
	}
	return open
}
