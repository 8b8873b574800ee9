package suite

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
)

func TestAReplayNeedsTheProgramsThatWereRecorded(t *testing.T) {
	type parts = []rundir.Part
	model := rundir.Part{Name: "operator", StandIn: true}
	release := func(version, digest string) rundir.Part {
		return rundir.Part{Name: "operator", Version: version, SHA256: digest}
	}
	supplied := func(digest string) rundir.Part {
		return rundir.Part{Name: "operator", Version: "1.0.0", SHA256: digest, Supplied: true}
	}

	for name, c := range map[string]struct {
		recorded, planned parts
		want              []string
	}{
		"a release that was built elsewhere": {parts{release("1.0.0", "a")}, parts{release("1.0.0", "b")}, nil},
		"the release's own file":             {parts{release("1.0.0", "a")}, parts{supplied("a")}, nil},
		"an arm that was skipped":            {parts{model}, parts{model, {Name: "other"}}, nil},
		"a newer guard": {
			parts{{Name: "sparkgap guard", Version: "1"}}, parts{{Name: "sparkgap guard", Version: "2"}}, nil,
		},
		"another release": {
			parts{release("1.0.0", "a")}, parts{release("2.0.0", "b")},
			[]string{"operator was the release 1.0.0, and would be the release 2.0.0"},
		},
		"the stock program for a build": {
			parts{supplied("a")}, parts{release("1.0.0", "b")},
			[]string{"operator was a supplied build with the SHA-256 a, and would be the release 1.0.0"},
		},
		"another build": {
			parts{supplied("a")}, parts{supplied("b")},
			[]string{"operator was a supplied build with the SHA-256 a, and would be a supplied build with the SHA-256 b"},
		},
		"a build that an older sparkgap recorded": {
			parts{release("", "a")}, parts{release("1.0.0", "b")},
			[]string{"operator was a supplied build with the SHA-256 a, and would be the release 1.0.0"},
		},
		"the model alone": {
			parts{model, release("1.0.0", "a")}, parts{model},
			[]string{"operator was the release 1.0.0, and would be a model"},
		},
	} {
		NewWithT(t).Expect(differences(c.recorded, c.planned)).To(Equal(c.want), name)
	}
}
