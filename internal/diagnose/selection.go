package diagnose

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// Named returns the findings of each job that has an object of that name, or one with the name in a label that names
// jobs. It is an error if there is none.
func Named(findings []Finding, name string) ([]Finding, error) {
	nameLabels := []string{spark.LabelAppName, spark.LabelAppSelector, labelSchedule}
	for _, dialect := range spark.Dialects {
		nameLabels = append(nameLabels, dialect.JobLabel)
	}

	named := wholeJobs(findings, func(f Finding) bool {
		isLabelled := slices.ContainsFunc(nameLabels, func(label string) bool { return f.labels[label] == name })
		return f.Name == name || f.Job == name || isLabelled
	})
	if len(named) > 0 {
		return named, nil
	}

	jobs := map[string]bool{}
	for _, f := range findings {
		jobs[f.Job] = true
	}
	return nil, suggest.Unknown("job", name, slices.Sorted(maps.Keys(jobs)))
}

// Labelled returns the findings of each job that the selector matches. An application, its driver and its executors
// seldom have the same labels, so one object must have what the selector asks for, and none what it rules out.
func Labelled(findings []Finding, selector labels.Selector) []Finding {
	requirements, _ := selector.Requirements()
	exclusions := slices.DeleteFunc(slices.Clone(requirements), func(r labels.Requirement) bool {
		return !r.Matches(labels.Set{})
	})
	allowed := labels.NewSelector().Add(exclusions...)

	ruledOut := map[jobKey]bool{}
	for _, f := range findings {
		if !allowed.Matches(labels.Set(f.labels)) {
			ruledOut[f.job()] = true
		}
	}
	return wholeJobs(findings, func(f Finding) bool { return !ruledOut[f.job()] && selector.Matches(labels.Set(f.labels)) })
}

func wholeJobs(findings []Finding, matches func(Finding) bool) []Finding {
	chosen := map[jobKey]bool{}
	for _, f := range findings {
		if matches(f) {
			chosen[f.job()] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !chosen[f.job()] })
}
