package spark

// LabelKyuubiTag names the Kyuubi batch or engine that a driver belongs to.
const LabelKyuubiTag = "kyuubi-unique-tag"

// KyuubiDialect reads Apache Kyuubi, which keeps its batches in a database of its own. The states are a batch's.
var KyuubiDialect = &Dialect{
	Name:     "Kyuubi",
	JobLabel: LabelKyuubiTag,
	Phases: map[string]Phase{
		"INITIALIZED": PhaseNew,
		"PENDING":     PhaseRequested,
		"RUNNING":     PhaseRunning,
		"FINISHED":    PhaseSucceeded,
		"ERROR":       PhaseFailed,
		"TIMEOUT":     PhaseTimedOut,
		"CANCELED":    PhaseCancelled,
		"CLOSED":      PhaseReleased,
	},
}
