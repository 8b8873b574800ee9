package control

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestABlindSpellIsALongTimeOfAskingWithNoAnswer(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }

	type event func(*sight)
	ask := func(second int64) event { return func(s *sight) { s.ask(at(second)) } }
	answer := func(second int64) event { return func(s *sight) { s.answer(at(second)) } }
	fail := (*sight).fail

	for name, test := range map[string]struct {
		events   []event
		regained int64
	}{
		"a long idle time":               {[]event{ask(100), answer(100)}, 1},
		"a late answer":                  {[]event{ask(100), answer(110)}, 110},
		"a late one among others":        {[]event{ask(100), ask(105), answer(105), answer(110)}, 1},
		"a new request that overtakes":   {[]event{ask(100), ask(110), answer(110), answer(111)}, 110},
		"a stall with a request pending": {[]event{ask(100), ask(100), answer(100), answer(110)}, 110},
		"one failure":                    {[]event{ask(100), fail, ask(101), answer(101)}, 1},
		"failures for a long time":       {[]event{ask(100), fail, ask(109), fail, ask(110), answer(110)}, 110},
		"failures that are not over":     {[]event{ask(100), fail, ask(200), fail}, 1},
	} {
		s := &sight{shortest: 10 * time.Second}
		s.ask(at(1))
		s.answer(at(1))

		for _, happen := range test.events {
			happen(s)
		}

		NewWithT(t).Expect(s.regained).To(Equal(at(test.regained)), name)
	}
}
