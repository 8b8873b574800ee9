package exit

import (
	"errors"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
)

func TestMainGivesEachFailureItsCodeAndMessage(t *testing.T) {
	for _, c := range []struct {
		args string
		err  error
		code int
		says string
	}{
		{"--all", nil, OK, "^$"},
		{"", Silently(Unexpected), Unexpected, "^$"},
		{"", errors.New("no cluster"), Inconclusive, "^tool: no cluster"},
		{"", Usagef("bad file"), Usage, "^tool: bad file"},
		{"--al", nil, Usage, `unknown flag "--al": did you mean "--all"`},
		{"-all", nil, Usage, `unknown flag "-all": did you mean "--all"`},
	} {
		root := &cobra.Command{Use: "tool", RunE: func(*cobra.Command, []string) error { return c.err }}
		root.Flags().Bool("all", false, "")
		var stderr strings.Builder
		g := NewWithT(t)
		g.Expect(Main(root, append([]string{}, strings.Fields(c.args)...), nil, io.Discard, &stderr)).To(Equal(c.code))
		g.Expect(stderr.String()).To(MatchRegexp(c.says))
	}
}
