package kyuubi

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"

	"github.com/sparkgap/sparkgap/internal/systems/kyuubi/model"
)

func TestEveryFlagOfTheModelIsTranslated(t *testing.T) {
	g := NewWithT(t)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	bindOptions(flags, &model.Options{})

	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "batch" { // It goes into the request.
			g.Expect(settingOfFlag).To(HaveKey(flag.Name))
		}
	})
}

func TestOnlyTheFlagsThatAreGivenChangeSettings(t *testing.T) {
	g := NewWithT(t)

	for args, want := range map[string]settings{
		"":                          {},
		"-- --conf a=b":             {},
		"--initialize-client=false": {},
		"--initialize-client":       {"kyuubi.kubernetes.client.initialize.list": ":etl"},
		"--check-interval=1m0.5s":   {"kyuubi.batch.application.check.interval": "60500"},
		"--state-source CONTAINER":  {"kyuubi.kubernetes.application.state.source": "CONTAINER"},
		"--sweeper --sweeper-threshold=3": {
			"kyuubi.kubernetes.pod.failed.mount.loop.check.enabled": "true",
			"kyuubi.kubernetes.pod.failed.mount.loop.threshold":     "3",
		},
	} {
		parsed, err := parseArguments(strings.Fields(args))

		g.Expect(err).NotTo(HaveOccurred(), args)
		g.Expect(translate(parsed, "etl")).To(Equal(want), args)
	}
}

func TestWrongArgumentsNameTheirCause(t *testing.T) {
	g := NewWithT(t)

	for args, cause := range map[string]string{
		"--sweep":             "unknown flag: --sweep",
		"app.jar":             "put spark-submit's arguments after --",
		"--cleanup-kind=all":  `did you mean "ALL"`,
		"--cancel-at=RUNNIN":  `did you mean "RUNNING"`,
		"--check-interval=0s": "--check-interval must be more than 0",
		"--conf kyuubi.x":     "not of the form KEY=VALUE",
		"--conf kyuubi.frontend.protocols=THRIFT_BINARY": "cannot set kyuubi.frontend.protocols",
	} {
		_, err := parseArguments(strings.Fields(args))

		g.Expect(err).To(MatchError(ContainSubstring(cause)), args)
	}
}

func TestAReservedKeyCannotHideBehindSpaces(t *testing.T) {
	_, err := parseSettings("--kyuubi-conf", []string{" kyuubi.metrics.enabled =true"})

	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("cannot set kyuubi.metrics.enabled")))
}
