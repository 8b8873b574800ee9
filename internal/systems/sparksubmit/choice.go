package sparksubmit

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/java"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// Choice is the Spark that the user asked for. The zero value is fakesubmit.
type Choice struct {
	version, home string
}

// Bind implements system.Choice.
func (c *Choice) Bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.version, "spark", "",
		"use the real spark-submit of this `version`, fetched once, in place of fakesubmit")
	flags.StringVar(&c.home, "spark-home", "", "use the real spark-submit in this `directory`")
	system.Complete(cmd, "spark", fetch.SparkReleases.Known)
}

// Check implements system.Choice.
func (c *Choice) Check() error {
	_, err := c.resolve()
	return err
}

// resolve leaves Home empty for a release, which has yet to be fetched.
func (c *Choice) resolve() (Program, error) {
	switch {
	case c.version != "" && c.home != "":
		return Program{}, errors.New("give --spark or --spark-home, not both")
	case c.version != "":
		version, err := fetch.SparkReleases.Parse(c.version)
		return Program{Version: version}, err
	case c.home != "":
		version, err := fetch.SparkVersion(c.home)
		if err != nil {
			return Program{}, err
		}
		home, err := filepath.Abs(c.home)
		return Program{Home: home, Version: version}, err
	default:
		return Program{}, nil
	}
}

// Fetch implements system.Choice.
func (c *Choice) Fetch(ctx context.Context, cache *fetch.Cache) (system.Program, error) {
	program, err := c.resolve()
	if err != nil {
		return nil, err
	}
	if program == (Program{}) {
		return program, nil
	}

	if _, err := java.Find(ctx, "Spark "+program.Version, oldestJava(program.Version)); err != nil {
		return nil, err
	}
	if program.Home == "" {
		program.Home, err = cache.Spark(ctx, program.Version)
	}
	return program, err
}

// oldestJava returns the oldest Java that a release of Spark runs on.
func oldestJava(version string) int {
	if strings.HasPrefix(version, "4.") {
		return 17
	}
	return 8
}
