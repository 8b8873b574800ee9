// Package suggest words the error for a name that is not among the valid ones.
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxListed is the most names that an error lists in full. Of more, it lists the maxNearest.
	maxListed  = 12
	maxNearest = 4
	// maxCompared is how much of a typed name is compared.
	maxCompared = 100
)

// Unknown says that name is not a valid what, and offers the nearest valid names.
func Unknown[S ~string](what string, name S, valid []S) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q: there are none to choose from", what, name)
	}

	ranked := slices.Clone(valid)
	slices.SortStableFunc(ranked, func(a, b S) int {
		return cmp.Compare(distance(string(name), string(a)), distance(string(name), string(b)))
	})

	hint := ""
	if distance(string(name), string(ranked[0])) <= max(2, len(name)/3) {
		hint = fmt.Sprintf(" did you mean %q?", ranked[0])
	}

	if len(valid) > maxListed {
		return fmt.Errorf("unknown %s %q:%s (nearest: %s)", what, name, hint, join(ranked[:maxNearest]))
	}
	return fmt.Errorf("unknown %s %q:%s (valid: %s)", what, name, hint, join(valid))
}

// Check returns nil if name is valid, and Unknown's error if it is not.
func Check[S ~string](what string, name S, valid []S) error {
	if slices.Contains(valid, name) {
		return nil
	}
	return Unknown(what, name, valid)
}

// Slip returns Unknown's error for a name that is one edit away from a valid one, and else nil. It is for names whose
// list is open.
func Slip[S ~string](what string, name S, valid []S) error {
	isNear := func(candidate S) bool {
		return len(candidate) <= len(name)+1 && distance(string(name), string(candidate)) <= 1
	}
	if slices.Contains(valid, name) || !slices.ContainsFunc(valid, isNear) {
		return nil
	}
	return Unknown(what, name, slices.DeleteFunc(slices.Clone(valid), func(c S) bool { return !isNear(c) }))
}

func join[S ~string](names []S) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = string(name)
	}
	return strings.Join(parts, ", ")
}

// distance is the edit distance without regard to case. Swapped neighbours count as one edit, and so does a typed
// fragment of the candidate. Only the start of a very long name is compared.
func distance(typed, candidate string) int {
	a, b := strings.ToLower(typed[:min(len(typed), maxCompared)]), strings.ToLower(candidate)
	if a != b && len(a) > 3 && strings.Contains(b, a) {
		return 1
	}

	// d[i][j] is the distance between the first i bytes of a and the first j of b.
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
				swapped := i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]
				if swapped {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
