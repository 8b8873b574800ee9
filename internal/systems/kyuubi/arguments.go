package kyuubi

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/systems/kyuubi/model"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// bindOptions adds the flags that the model and the real server share. Their defaults are upstream's.
func bindOptions(flags *pflag.FlagSet, o *model.Options) {
	flags.StringVar(&o.Batch, "batch", "00000000-0000-4000-8000-000000007424",
		"the batch's id, which is its driver's tag")
	flags.DurationVar(&o.CheckInterval, "check-interval", 5*time.Second,
		"how often the batch looks at its application")
	flags.DurationVar(&o.SubmitTimeout, "submit-timeout", 30*time.Second,
		"how long an application without a pod is UNKNOWN before it is NOT_FOUND")
	flags.StringVar((*string)(&o.StateSource), "state-source", string(model.FromPod),
		"where an application's state comes from: POD or CONTAINER")
	flags.BoolVar(&o.InformAtStart, "initialize-client", false,
		"start the informer with the server, even if no batch needs it")

	flags.StringVar((*string)(&o.CleanupKind), "cleanup-kind", string(model.CleanupNone),
		"which ended drivers to delete: NONE, ALL or COMPLETED")
	flags.DurationVar(&o.RetainPeriod, "retain-period", 5*time.Minute, "how long an ended application is kept")
	flags.DurationVar(&o.CleanupInterval, "cleanup-interval", time.Minute, "how often the retain period is checked")

	flags.BoolVar(&o.Sweeper, "sweeper", false, "run the FailedMount sweeper of upstream's pull request 7425")
	flags.DurationVar(&o.SweeperInterval, "sweeper-interval", time.Hour,
		"the time between sweeps; the first comes after a minute at most")
	flags.Int32Var(&o.SweeperThreshold, "sweeper-threshold", 30,
		"the FailedMount count at which the sweeper deletes a pod")
}

func checkOptions(o model.Options) error {
	sources := []model.StateSource{model.FromPod, model.FromContainer}
	kinds := []model.CleanupKind{model.CleanupNone, model.CleanupAll, model.CleanupCompleted}
	mistakes := []error{
		suggest.Check("--state-source", o.StateSource, sources),
		suggest.Check("--cleanup-kind", o.CleanupKind, kinds),
	}

	if len(validation.IsDNS1123Label(o.Batch)) > 0 {
		const cure = "use up to 63 lower-case letters, digits and inner hyphens"
		mistakes = append(mistakes, fmt.Errorf("--batch %q cannot be a tag: %s", o.Batch, cure))
	}
	if o.SweeperThreshold < 1 {
		mistakes = append(mistakes, errors.New("--sweeper-threshold must be at least 1"))
	}

	return errors.Join(mistakes...)
}

// arguments are an actor's args in a scenario.
type arguments struct {
	options model.Options
	// given are the flags that the scenario sets, by name.
	given []*pflag.Flag
	// cancelAt, if set, is the state in which the batch's user cancels it.
	cancelAt string
	// conf holds further settings of the server.
	conf settings
	// forSpark is what follows "--".
	forSpark []string
}

func (a arguments) needRealServer() bool { return a.cancelAt != "" || len(a.conf) > 0 }

// splitArguments parts the server's arguments from spark-submit's, which follow "--".
func splitArguments(args []string) (forServer, forSpark []string) {
	separator := slices.Index(args, "--")
	if separator < 0 {
		return args, nil
	}

	return args[:separator], args[separator+1:]
}

func parseArguments(args []string) (arguments, error) {
	var parsed arguments
	var conf []string

	flags := pflag.NewFlagSet("kyuubi", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	bindOptions(flags, &parsed.options)
	flags.StringVar(&parsed.cancelAt, "cancel-at", "", "")
	flags.StringArrayVar(&conf, "conf", nil, "")

	forServer, forSpark := splitArguments(args)
	if err := flags.Parse(forServer); err != nil {
		return arguments{}, err
	}
	if flags.NArg() > 0 {
		return arguments{}, fmt.Errorf("%q is no flag of the server: put spark-submit's arguments after --", flags.Arg(0))
	}

	if err := checkOptions(parsed.options); err != nil {
		return arguments{}, err
	}
	if err := system.CheckDurations(flags); err != nil {
		return arguments{}, err
	}
	if parsed.cancelAt != "" {
		if err := suggest.Check("--cancel-at", parsed.cancelAt, cancellableStates); err != nil {
			return arguments{}, err
		}
	}

	further, err := parseSettings("--conf", conf)
	if err != nil {
		return arguments{}, err
	}

	parsed.conf = further
	parsed.forSpark = forSpark
	flags.Visit(func(flag *pflag.Flag) { parsed.given = append(parsed.given, flag) })

	return parsed, nil
}
