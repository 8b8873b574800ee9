package report

import (
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// suppliedBy has the flags that name a build of the user's own, each with the names of its parts.
var suppliedBy = map[string][]string{
	"--operator-bin": {"Kubeflow operator"},
	"--apache-jar":   {"Apache operator"},
	"--kyuubi-home":  {"Kyuubi server"},
	"--spark-home":   {"spark-submit", "Spark's driver and executors"},
}

// correctOrigins mends what an older sparkgap recorded, which called every build unmodified.
func (v *view) correctOrigins() {
	for _, arg := range v.Command {
		flag, _, _ := strings.Cut(arg, "=")

		for i, part := range v.Environment.Parts {
			rest, isCalledUnmodified := strings.CutPrefix(part.Note, system.Origin(false))
			if isCalledUnmodified && slices.Contains(suppliedBy[flag], part.Name) {
				v.Environment.Parts[i].Note = system.Origin(true) + rest
			}
		}
	}
}

// ownTitle returns the scenario's title, or "". A copy that an older sparkgap took from its catalogue has none, and
// gets today's if its summary is still the same.
func (v *view) ownTitle() string {
	if v.public.Title != "" || !slices.Contains(scenario.Names(), v.public.Name) {
		return v.public.Title
	}

	if shipped, err := scenario.Load(v.public.Name); err == nil && shipped.Summary == v.public.Summary {
		return shipped.Title
	}
	return ""
}
