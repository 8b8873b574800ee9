package sparksubmit

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/java"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// DefaultRelease is for what needs the real Spark when none was chosen.
const DefaultRelease = "3.5.3"

// Choice is the Spark that the user asked for. The zero value is fakesubmit.
type Choice struct {
	version, home string
}

// Bind implements system.Choice.
func (c *Choice) Bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.version, "spark", "",
		"use the real Spark of this `version`, fetched once (default: fakesubmit, and "+DefaultRelease+" for real jobs)")
	flags.StringVar(&c.home, "spark-home", "", "use the real Spark in this `directory`")
	system.Complete(cmd, "spark", fetch.SparkReleases.Known)
}

// IsReal reports whether a real Spark was chosen.
func (c *Choice) IsReal() bool { return *c != Choice{} }

// OrDefault returns the choice with DefaultRelease in the place of fakesubmit.
func (c *Choice) OrDefault() *Choice {
	if c.IsReal() {
		return c
	}
	return &Choice{version: DefaultRelease}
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
		return Program{Home: home, Version: version, Supplied: true}, err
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

	if _, err := java.FindForSpark(ctx, program.Version); err != nil {
		return nil, err
	}
	if program.Home == "" {
		program.Home, err = cache.Spark(ctx, program.Version)
	}
	return program, err
}
