package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/bench"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

type benchFlags struct {
	binaryFlags
	bench.Options
	out string
}

func newBench() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "reaper",
		Short: "Measure the reaper beside a bare GET and DELETE, the descheduler, and a model of an upstream sweeper",
		Long: `Starts a local cluster, wedges drivers at a set rate among healthy and slow ones, and measures each
contender's time past the grace, requests, CPU, peak memory and mistakes. Run it on a quiet machine.

It prints its tables, and keeps report.md, result.json, benchstat.txt and latency.svg up to date in
--out. It exits with 1 if the guard acts wrongly or misses a wedge. Any other missed target is
reported and leaves the exit code at 0.`,
		Example: `  sparkgap bench reaper --guard-bin bin/sparkgap-guard --descheduler-bin bin/tools/descheduler
  sparkgap bench reaper --pods 200 --samples 40 --rounds 2`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd); err != nil {
				return exit.With(exit.Usage, err)
			}
			return f.run(cmd)
		},
	}

	flags := cmd.Flags()
	flags.IntVar(&f.Pods, "pods", bench.Full.Pods, "the `number` of healthy drivers that fill the cluster")
	flags.IntVar(&f.Samples, "samples", bench.Full.Samples, "the `number` of timed wedges for each contender")
	flags.IntVar(&f.Rate, "rate", bench.Full.Rate, "the `number` of wedges a second")
	flags.IntVar(&f.Rounds, "rounds", bench.Full.Rounds, "the `number` of interleaved rounds that share the samples")
	flags.IntVar(&f.Storm, "storm", bench.Full.Storm,
		"the `number` of wedges that come at once, while the leader is killed and the API server stalls")
	flags.StringVar(&f.GuardBin, "guard-bin", "",
		"the sparkgap-guard `program` to measure (default: sparkgap guard, which is larger)")
	flags.StringVar(&f.DeschedulerBin, "descheduler-bin", "",
		"the descheduler `program` (default: its rows are not measured)")
	flags.StringVar(&f.out, "out", "", "the `directory` for the results (default sparkgap-runs/bench-TIME)")
	f.bind(cmd)

	return group("bench", "Measure a remedy on a real API server", cmd)
}

// check also makes the programs' paths absolute, and the output directory.
func (f *benchFlags) check(cmd *cobra.Command) error {
	if !cmd.Flags().Changed("rounds") {
		f.Rounds = max(1, min(f.Rounds, f.Samples))
	}
	if !cmd.Flags().Changed("storm") {
		f.Storm = max(2, min(f.Storm, f.Samples))
	}

	// These are independent, and the user is told of all at once.
	err := errors.Join(
		f.Check(),
		f.binaryFlags.check(),
		resolveBenchProgram(cmd, "guard-bin", &f.GuardBin),
		resolveBenchProgram(cmd, "descheduler-bin", &f.DeschedulerBin))
	if err != nil {
		return err
	}

	return f.makeOut()
}

// resolveBenchProgram makes the path that a flag names absolute, if the flag was given.
func resolveBenchProgram(cmd *cobra.Command, flag string, path *string) error {
	if !cmd.Flags().Changed(flag) {
		return nil
	}

	found, err := exec.LookPath(*path)
	if err != nil {
		return fmt.Errorf("--%s must name a program, such as ./bin/NAME: %w", flag, err)
	}

	*path, err = filepath.Abs(found)
	return err
}

// makeOut refuses a directory that has earlier results.
func (f *benchFlags) makeOut() error {
	if f.out == "" {
		f.out = filepath.Join("sparkgap-runs", time.Now().Format("bench-20060102-150405"))
	}
	if err := os.MkdirAll(f.out, 0o755); err != nil {
		return fmt.Errorf("--out must be a directory that you can write to: %w", err)
	}

	for _, file := range bench.Files {
		if _, err := os.Lstat(filepath.Join(f.out, file)); err == nil {
			return fmt.Errorf("%s exists: remove it, or give --out another directory", filepath.Join(f.out, file))
		}
	}
	return nil
}

func (f *benchFlags) run(cmd *cobra.Command) (err error) {
	ctx, stop := exit.OnSignal(cmd.Context())
	defer stop()

	f.Self, err = os.Executable()
	if err != nil {
		return err
	}

	f.Progress = newProgress(cmd.ErrOrStderr()).say
	f.Save = func(r *bench.Result) error { return r.Write(f.out) }
	f.Progress(fmt.Sprintf("this takes about %s; results go to %s as they come", f.Expected(), f.out))

	cluster, err := local.Start(ctx, local.Options{Version: f.version, BinDir: f.binDir, Progress: f.Progress})
	if err != nil {
		return err
	}

	result, err := bench.Run(ctx, cluster, f.Options)
	if err == nil {
		f.Progress("done")
		fmt.Fprint(cmd.OutOrStdout(), result.Report())
		err = exit.With(exit.Unexpected, result.Mistakes())
	}

	return errors.Join(err, cluster.Close())
}
