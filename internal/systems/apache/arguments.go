package apache

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/pflag"

	"github.com/sparkgap/sparkgap/internal/systems/apache/model"
)

// Upstream's defaults.
const (
	defaultInterval           = 2 * time.Minute
	defaultMissingDriverGrace = time.Minute
)

// arguments are a scenario's arguments for the builtin. They mean the same to the model and to the real operator.
type arguments struct {
	model.Options
	missingDriverGrace time.Duration
	conf               []string
}

func (a *arguments) bind(flags *pflag.FlagSet) {
	flags.BoolVar(&a.Fixed, "fixed", false,
		"read a driver's phase before its container statuses, as upstream's pull request 867 does")
	flags.DurationVar(&a.Interval, "reconcile-interval", defaultInterval,
		"how often an idle application is checked for timeouts")
	flags.DurationVar(&a.missingDriverGrace, "missing-driver-grace", defaultMissingDriverGrace,
		"how long the real operator's 1.0 waits for a driver that it cannot find; the model never waits")
	flags.StringArrayVar(&a.conf, "conf", nil,
		"a `KEY=VALUE` setting of the real operator, which the model ignores; repeatable")
}

func parseArguments(args []string) (arguments, error) {
	var parsed arguments
	flags := pflag.NewFlagSet("apache-model", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	parsed.bind(flags)

	if err := flags.Parse(args); err != nil {
		return arguments{}, fmt.Errorf("%w. The arguments of apache-model are:\n%s", err, flags.FlagUsages())
	}
	if flags.NArg() > 0 {
		return arguments{}, fmt.Errorf("apache-model takes only flags, not %q", flags.Arg(0))
	}
	return parsed, nil
}
