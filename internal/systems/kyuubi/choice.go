package kyuubi

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/java"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// minJava is the oldest Java that takes the options with which the server is started.
const minJava = 17

// choice is the Kyuubi that the user asked for. With neither a version nor a home it is the model.
type choice struct {
	version, home string
	conf          []string
	// site is where releases are downloaded from.
	site string
}

func (c *choice) Bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.version, "kyuubi", "",
		"use the real Kyuubi server of this `version`, fetched once, in place of its model")
	flags.StringVar(&c.home, "kyuubi-home", "", "use the real Kyuubi server in this `directory`")
	flags.StringArrayVar(&c.conf, "kyuubi-conf", nil,
		"the real Kyuubi server: one more setting, as `KEY=VALUE`; repeatable")

	system.Complete(cmd, "kyuubi", releases.Known)
}

func (c *choice) Check() error {
	if _, err := parseSettings("--kyuubi-conf", c.conf); err != nil {
		return err
	}

	switch {
	case c.version != "" && c.home != "":
		return errors.New("give " + realFlags + ", not both")
	case c.version != "":
		_, err := releases.Parse(c.version)
		return err
	case c.home != "":
		_, err := c.readOwnBuild()
		return err
	case len(c.conf) > 0:
		return errors.New("--kyuubi-conf is for the real server: pass " + realFlags + " too")
	default:
		return nil
	}
}

func (c *choice) Fetch(ctx context.Context, cache *fetch.Cache) (system.Program, error) {
	if c.version == "" && c.home == "" {
		return modelProgram{}, nil
	}

	conf, err := parseSettings("--kyuubi-conf", c.conf)
	if err != nil {
		return nil, err
	}

	// Java comes first, so that nobody waits for a download that cannot be run.
	runtime, err := java.Find(ctx, "Kyuubi", minJava)
	if err != nil {
		return nil, err
	}

	chosen, err := c.fetchBuild(ctx, cache)
	if err != nil {
		return nil, err
	}

	quickStart, err := runtime.QuickStart(ctx, cache, chosen.classPath())
	if err != nil {
		return nil, err
	}

	command := append([]string{runtime.Path}, quickStart...)
	return &server{build: chosen, supplied: c.home != "", java: command, conf: conf}, nil
}

func (c *choice) fetchBuild(ctx context.Context, cache *fetch.Cache) (build, error) {
	if c.home != "" {
		return c.readOwnBuild()
	}

	home, err := fetchRelease(ctx, cache, c.site, c.version)
	if err != nil {
		return build{}, err
	}

	return readBuild(home)
}

func (c *choice) readOwnBuild() (build, error) {
	own, err := readBuild(c.home)
	if err != nil {
		const cure = "name the top of an unpacked Kyuubi, such as the dist that build/dist makes, or use --kyuubi VERSION"
		return build{}, fmt.Errorf("--kyuubi-home: %w: %s", err, cure)
	}

	return own, nil
}
