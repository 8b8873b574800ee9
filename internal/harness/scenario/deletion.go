package scenario

import (
	"maps"
	"slices"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// DeletesApplication reports whether a step or a fault deletes an application, and leaves its driver to the garbage
// collector.
func (s *Scenario) DeletesApplication() bool {
	cascades := func(d *Delete) bool { return d != nil && !d.Orphan && spark.IsApplicationKind(d.Kind) }

	byStep := func(step Step) bool { return cascades(step.Delete) }
	byFault := func(fault Fault) bool {
		deletion, ok := fault.(*DeleteFault)
		return ok && cascades(deletion.Delete)
	}
	return slices.ContainsFunc(s.Steps, byStep) || slices.ContainsFunc(slices.Collect(maps.Values(s.Faults)), byFault)
}
