//go:build !unit

// These tests take inputs that are too large for the race detector.

package scenario

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAScenarioPastALimitIsRefused(t *testing.T) {
	const head = "formatVersion: 1\nname: large\nslo: 1s\n"
	megabyte := strings.Repeat("x", 1<<20)

	var unknownKeys strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&unknownKeys, "key%d: 1\n", i)
	}

	for want, text := range map[string]string{
		"16 MiB":             head + "x-large: &large " + megabyte + "\nsteps: [{apply: {data: [" + strings.Repeat("*large,", 5000) + "]}}]",
		"limit of 1024":      head + "steps:\n- apply:\n    ? " + megabyte + "\n    : [" + strings.Repeat("{a: 1},", 50_000) + "]",
		"after 200 mistakes": head + unknownKeys.String(),
	} {
		_, err := Parse("large.yaml", []byte(text))

		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
