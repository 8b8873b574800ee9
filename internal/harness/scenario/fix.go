package scenario

import (
	"fmt"
	"slices"
)

// Fix says what a correct program does under the fault of a scenario. It violates nothing.
type Fix struct {
	// Use lists the actors and faults that take part. The default is those of the fault arm.
	Use []string `json:"use,omitempty"`
	// End must be reached after the last step. The default is the end of the control arm.
	End Conditions `json:"end,omitempty"`
	// Elsewhere says where the cure lies, if no change to the subject can give it. A gate leaves such a scenario out.
	Elsewhere string `json:"elsewhere,omitempty"`
}

// Fixed returns the scenario as a regression test: the control arm if it has one, and the fault arm as a correct
// program goes through it.
func (s *Scenario) Fixed() (*Scenario, error) {
	fault, ok := s.Arms[FaultArm]
	if !ok {
		return nil, fmt.Errorf("a regression test runs the arm named %s, and %s has none", FaultArm, s.Name)
	}

	// The versions that have the bug are not the ones that a regression test is for.
	correct := Arm{Use: fault.Use, End: s.Arms[ControlArm].End, Only: fault.Only.anyVersion()}
	if s.Fix.Use != nil {
		correct.Use = s.Fix.Use
	}
	if s.Fix.End != nil {
		correct.End = s.Fix.End
	}

	changed := s.WithArms(ControlArm)
	changed.Only = s.Only.anyVersion()
	changed.Arms[FaultArm] = correct
	return changed, nil
}

func (v validator) fix() {
	v.conditions("fixed.end", v.Fix.End)

	if v.Fix.Use != nil {
		v.uses("fixed.use", Arm{Use: v.Fix.Use})
		isFault := func(name string) bool { return v.Faults[name] != nil }
		v.rule("fixed.use", slices.ContainsFunc(v.Fix.Use, isFault), "with no fault it would show nothing: add one")
	}
}
