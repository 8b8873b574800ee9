//go:build !unit

// These tests take inputs that are too large for the race detector.

package redact

import (
	"math/rand/v2"
	"testing"
)

func TestRedactingTwiceChangesNothing(t *testing.T) {
	pieces := []string{
		"password", "spark.a.token", "secret", "secretName", "Bearer ", "--", "x", "abc12345", "/home/", "https://u:", "@", "name: ", "value: ",
		"=", ": ", ":", " ", "  ", "\n", `"`, `\"`, "'", ",", "{", "}", "(", ")", "|", "- ", "kind: Secret\n", "data:",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text string
		for range 1 + random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		if once := Text(text); Text(once) != once {
			t.Errorf("%q becomes %q and then %q", text, once, Text(once))
		}
	}
}
