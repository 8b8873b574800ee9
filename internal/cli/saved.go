package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/report/bundle"
)

func oneSavedRun(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one run directory or bundle, as in '%s out/crash-after-pod'", cmd.CommandPath())
	}
	return nil
}

// openSaved reads the runs at a path and judges their histories, since result.json may be stale or a stranger's.
// What it unpacks is removed by cleanups, also after an error.
func openSaved(path string, slo time.Duration, cleanups *cleanup.Stack) ([]*rundir.Run, error) {
	runs, err := readSaved(path, cleanups)
	if err != nil {
		return nil, badInput(err)
	}

	for _, run := range runs {
		if err := run.Rejudge(slo); err != nil {
			return nil, badInput(err)
		}
	}
	return runs, nil
}

func readSaved(path string, cleanups *cleanup.Stack) ([]*rundir.Run, error) {
	if bundle.Is(path) {
		run, remove, err := bundle.Open(path)
		if err != nil {
			return nil, err
		}
		cleanups.Push(remove)
		return []*rundir.Run{run}, nil
	}

	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf(
			"%s is a file and not a bundle: name a run directory, or a file that 'sparkgap report --bundle' wrote", path)
	}
	return rundir.OpenAll(path)
}

// badInput makes an error fit for a terminal, since it may quote a stranger's file.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return exit.Usagef("%s", plain.Text(err.Error()))
}
