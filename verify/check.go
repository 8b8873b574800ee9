package verify

import (
	"cmp"
	"fmt"
	"time"
)

// check takes what one invariant finds.
type check struct {
	invariant string
	slo       time.Duration
	world     *world

	findings []finding
	notes    []string
	// open is the earliest deadline beyond the end of the history, or 0.
	open time.Duration
	// savedBy is a gap without which something would have missed its deadline.
	savedBy *gap
	// unreadable says why the invariant cannot be judged in full.
	unreadable string
}

type finding struct {
	violation Violation
	damage    Damage
}

// breach is one way in which an invariant is broken, or will be if it lasts.
type breach struct {
	rule    string
	about   []string
	message string
	// owner, if not nil, is the one whose state goes into the Damage. That is its state at the violation, or at cause
	// if that is set.
	owner *owner
	cause time.Duration
}

// about starts a breach of a rule by the named things.
func about(rule string, names ...string) breach { return breach{rule: rule, about: names} }

// saying gives a breach its message.
func (b breach) saying(format string, args ...any) breach {
	b.message = fmt.Sprintf(format, args...)
	return b
}

// of says whose job a breach is to.
func (b breach) of(o *owner) breach {
	b.owner = o
	return b
}

func (c *check) violate(at time.Duration, b breach) {
	damage := Damage{Invariant: c.invariant, Rule: b.rule, About: b.about}
	if b.owner != nil {
		claim := b.owner.claimAt(cmp.Or(b.cause, at))
		damage.From, damage.State = claim.from, claim.state
	}

	c.findings = append(c.findings, finding{
		violation: Violation{Invariant: c.invariant, Message: b.message, At: at},
		damage:    damage,
	})
}

// due holds something that was wrong for a time to the SLO, and reports whether it met it.
func (c *check) due(wrong span, b breach) bool { return c.dueBy(c.world.timer, wrong, b) }

// dueBy is due with a timer that excuses more than the history's gaps.
func (c *check) dueBy(t timer, wrong span, b breach) bool {
	deadline := t.withGaps.after(wrong.from, c.slo)

	switch {
	case wrong.until <= t.withoutGaps.after(wrong.from, c.slo):
		return true
	case wrong.until <= deadline:
		if c.savedBy == nil {
			c.savedBy = c.world.longestGapIn(wrong)
		}
		return true
	case c.world.history.Length() > deadline:
		c.violate(deadline, b)
	default:
		c.open = earliest(c.open, deadline)
	}
	return false
}

func (c *check) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// decidedByGap says which invariant holds only because its clock stood still in a gap, or returns "".
func decidedByGap(checks []*check) string {
	for _, c := range checks {
		if c.savedBy != nil && len(c.findings) == 0 {
			return fmt.Sprintf("%s, and %s met its SLO of %s only if that time does not count. %s",
				c.savedBy, c.invariant, c.slo, gapCure)
		}
	}
	return ""
}

// tooShort says which invariant has the open deadline, or returns "" if there is none.
func tooShort(checks []*check, open time.Duration) string {
	for _, c := range checks {
		if open != 0 && c.open == open {
			return fmt.Sprintf("the history is too short for an SLO of %s: it ends at %s, and %s has until %s. Run again with that SLO",
				c.slo, round(c.world.history.Length()), c.invariant, round(open))
		}
	}
	return ""
}

// unreadable says which invariant cannot be judged in full, or returns "".
func unreadable(checks []*check) string {
	for _, c := range checks {
		if c.unreadable != "" {
			return fmt.Sprintf("%s cannot be judged: %s. Ignore that invariant to judge the others", c.invariant, c.unreadable)
		}
	}
	return ""
}

// earliest returns the earlier of two deadlines, of which 0 is none.
func earliest(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func round(d time.Duration) time.Duration { return d.Round(time.Millisecond) }
