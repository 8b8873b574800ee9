package journal

import (
	"context"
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
func (j *Journal) Failed(op Op, err error) error {
	if err != nil {
		j.metrics.errors.WithLabelValues(string(op)).Inc()
	}
	return err
}

// WatchFailed counts a failed list or watch.
func (j *Journal) WatchFailed() { j.metrics.errors.WithLabelValues(string(OpWatch)).Inc() }

// Publish serves the journal's metrics from controller-runtime's registry while mgr runs. That registry is global: of
// two journals of the same remedy in one process, only the first is served.
func (j *Journal) Publish(mgr manager.Manager) error {
	return mgr.Add(control.Everywhere(func(ctx context.Context) {
		if err := ctrlmetrics.Registry.Register(j.metrics); err != nil {
			mgr.GetLogger().Error(err, "Metrics are not served", "remedy", j.remedy)
			return
		}
		<-ctx.Done()
		ctrlmetrics.Registry.Unregister(j.metrics)
	}))
}

type metrics struct {
	journal *Journal
	causes  []string

	wedged, oldest, pending, dryRun *prometheus.Desc
	actions, errors                 *prometheus.CounterVec
	limited, recovered              prometheus.Counter
	timeToClear                     prometheus.Histogram
}

func newMetrics(j *Journal, causes []string) *metrics {
	const prefix = "sparkgap_guard_"
	labels := prometheus.Labels{"remedy": j.remedy}
	gauge := func(name, help string, variable ...string) *prometheus.Desc {
		return prometheus.NewDesc(prefix+name, help, variable, labels)
	}
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: prefix + name, Help: help, ConstLabels: labels}
	}
	m := &metrics{
		journal: j, causes: causes,
		wedged:    gauge("wedged", "Objects that are past their grace and not yet cleared.", "cause"),
		oldest:    gauge("oldest_wedged_seconds", "How long the oldest wedged object is past its grace."),
		pending:   gauge("pending_actions", "Actions that were accepted and have yet to take effect."),
		dryRun:    gauge("dry_run", "1 if the remedy only reports."),
		actions:   prometheus.NewCounterVec(counter("actions_total", "Actions taken, or reported by a dry run."), []string{"action", "dry_run"}),
		errors:    prometheus.NewCounterVec(counter("errors_total", "Failed requests and audit writes."), []string{"op"}),
		limited:   prometheus.NewCounter(counter("rate_limited_total", "Attempts that the rate limit delayed.")),
		recovered: prometheus.NewCounter(counter("recovered_total", "Reported candidates that came right without the guard.")),
		timeToClear: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "time_to_clear_seconds", Help: "From the end of the grace until the action took effect.", ConstLabels: labels,
			Buckets: []float64{.01, .03, .1, .3, 1, 3, 10, 30, 60, 150, 300, 900},
		}),
	}
	for _, op := range []Op{OpRead, OpWrite, OpWatch, OpAudit, OpEvent} {
		m.errors.WithLabelValues(string(op)) // a series that starts at 1 shows no increase
	}
	return m
}

func (m *metrics) ended(c *Case, step Step) {
	switch step {
	case Cleared:
		m.timeToClear.Observe(time.Since(c.due).Seconds())
	case Recovered:
		m.recovered.Inc()
	}
}

func (m *metrics) counters() []prometheus.Collector {
	return []prometheus.Collector{m.actions, m.errors, m.limited, m.recovered, m.timeToClear}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{m.wedged, m.oldest, m.pending, m.dryRun} {
		out <- desc
	}
	for _, counter := range m.counters() {
		counter.Describe(out)
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	var oldest, pending, dryRun float64
	wedged := map[string]float64{}
	m.journal.mu.Lock()
	for _, c := range m.journal.cases {
		wedged[c.cause]++
		oldest = max(oldest, time.Since(c.due).Seconds())
		if c.pending {
			pending++
		}
	}
	m.journal.mu.Unlock()
	if !m.journal.options.Apply {
		dryRun = 1
	}
	for _, cause := range m.causes {
		out <- prometheus.MustNewConstMetric(m.wedged, prometheus.GaugeValue, wedged[cause], cause)
	}
	out <- prometheus.MustNewConstMetric(m.oldest, prometheus.GaugeValue, oldest)
	out <- prometheus.MustNewConstMetric(m.pending, prometheus.GaugeValue, pending)
	out <- prometheus.MustNewConstMetric(m.dryRun, prometheus.GaugeValue, dryRun)
	for _, counter := range m.counters() {
		counter.Collect(out)
	}
}
