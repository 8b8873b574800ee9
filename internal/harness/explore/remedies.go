package explore

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify/history"
)

// guardActor is the name of the actor that runs the guard's remedies.
const guardActor = "remedies"

// Remedies are those of the guard.
var Remedies = []string{"reaper", "adopter", "observer"}

func isRemedy(a scenario.Actor) bool {
	return a.EffectiveRole() == history.Remedy
}

// addRemedies adds the remedies that the input names: the scenario's own, or else the guard's.
func (s *Subject) addRemedies(in Input) error {
	own := remediesOf(in.Scenario)

	var errs []error
	var ofGuard []string
	for _, name := range sortedSet(in.With) {
		switch group := s.missingGroup(name); {
		case slices.Contains(own, name):
			errs = append(errs, s.addRemedy(name, anchored(in.Scenario, name), in.Grace))
		case group != "":
			s.idle = append(s.idle,
				fmt.Sprintf("the %s is left out: it acts on applications of %s, and this workload has none", name, group))
		case slices.Contains(Remedies, name):
			ofGuard = append(ofGuard, name)
		default:
			errs = append(errs, suggest.Unknown("remedy", name, sortedSet(own, Remedies)))
		}
	}

	if len(ofGuard) > 0 {
		args := []string{"--enable", strings.Join(ofGuard, ","), "--grace", in.Grace.String()}
		errs = append(errs, s.addRemedy(guardActor, scenario.Actor{Builtin: systems.Guard, Args: args}, in.Grace))
	}
	return errors.Join(errs...)
}

// remediesOf names the remedies among the actors of a scenario, which may be nil.
func remediesOf(s *scenario.Scenario) []string {
	if s == nil {
		return nil
	}

	var names []string
	for name, actor := range s.Actors {
		if isRemedy(actor) {
			names = append(names, name)
		}
	}
	return names
}

// missingGroup returns the API group without whose CRD a remedy does not start, if the workload does not use that.
func (s *Subject) missingGroup(remedy string) string {
	for _, dialect := range spark.Operators() {
		group := dialect.Resource.Group
		if dialect.Remedy == remedy && !slices.Contains(s.base.Groups(), group) {
			return group
		}
	}
	return ""
}

// addRemedy starts a remedy before anything else.
func (s *Subject) addRemedy(name string, actor scenario.Actor, grace time.Duration) error {
	if _, taken := s.base.Actors[name]; taken {
		return fmt.Errorf("--with adds the actor %q, and %s has one of that name: rename it", name, s.base.Name)
	}

	s.base.Actors[name] = actor
	s.base.Steps = slices.Insert(s.base.Steps, 0, scenario.Step{Start: name})
	s.remedies = append(s.remedies, name)
	s.grace = grace
	return nil
}
