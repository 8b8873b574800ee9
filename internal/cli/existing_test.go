package cli

import (
	"strings"
	"testing"

	"github.com/onsi/gomega"
	"github.com/spf13/pflag"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

func TestExistingFlags(t *testing.T) {
	for _, c := range []struct {
		selected   bool
		args, says string
	}{
		{false, "--keep", ""},
		{true, "--context a --image b --namespace c", ""},
		{false, "--context a --allow-node-faults", "--allow-node-faults, --context can be used only with --cluster existing"},
		{true, "", "(?s)needs --context.*needs --image"},
		{true, "--context a --image b --namespace=", "--namespace is empty"},
		{true, "--context a --image b --namespace c --keep", "--keep does not go with --namespace"},
	} {
		t.Run(c.args, func(t *testing.T) {
			g := gomega.NewWithT(t)
			var f existingFlags
			flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
			flags.Bool("keep", false, "")
			f.bind(flags)
			g.Expect(flags.Parse(strings.Fields(c.args))).To(gomega.Succeed())
			err := f.check(c.selected)
			if c.says == "" {
				g.Expect(err).NotTo(gomega.HaveOccurred())
				return
			}
			g.Expect(err).To(gomega.MatchError(gomega.MatchRegexp(c.says)))
			g.Expect(exit.Code(err, 0)).To(gomega.Equal(exit.Usage))
		})
	}
}
