// Package engine finds a container engine that works.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/host/proc"
)

// Engine is the name of an engine's command.
type Engine string

// The engines, in the order in which they are tried.
const (
	Docker Engine = "docker"
	Podman Engine = "podman"
)

const answerTimeout = 30 * time.Second

// Find returns the engine that kind's KIND_EXPERIMENTAL_PROVIDER names, or else the first that answers. The error
// names the cure.
func Find(ctx context.Context) (Engine, error) {
	candidates := []Engine{Docker, Podman}
	if chosen := Engine(os.Getenv("KIND_EXPERIMENTAL_PROVIDER")); chosen != "" {
		if err := suggest.Check("KIND_EXPERIMENTAL_PROVIDER", chosen, candidates); err != nil {
			return "", err
		}
		candidates = []Engine{chosen}
	}

	var stopped []error
	for _, e := range candidates {
		if _, err := exec.LookPath(string(e)); err != nil {
			continue
		}
		if e.isPodmanShim(ctx) {
			e = Podman
		}

		err := e.ping(ctx)
		if err == nil {
			return e, nil
		}
		stopped = append(stopped, fmt.Errorf("%s is installed and does not answer (%w). %s", e, err, e.cure()))
	}

	if stopped == nil {
		return "", errors.New("kind needs a container engine, and none is on PATH. " +
			"Install Docker or Podman, or on Linux use --cluster local")
	}
	return "", errors.Join(stopped...)
}

// isPodmanShim reports whether the command is Podman's stand-in for docker, which kind cannot drive as Docker.
func (e Engine) isPodmanShim(ctx context.Context) bool {
	version, _ := e.Output(ctx, "--version") // ping says what is wrong with a command that fails.
	return e == Docker && strings.Contains(version, "podman")
}

func (e Engine) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()

	_, err := e.Output(ctx, "ps", "--quiet")
	return err
}

func (e Engine) cure() string {
	if e == Podman {
		return "Start it (macOS: podman machine start), or on Linux use --cluster local"
	}
	return "Start it (sudo systemctl start docker, or open Docker Desktop) and join the group docker, " +
		"or on Linux use --cluster local"
}

// Output runs a short command of the engine and returns what it printed.
func (e Engine) Output(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, string(e), args...)
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", proc.Quote(cmd.Args...), err, strings.TrimSpace(string(failed.Stderr)))
	}
	return strings.TrimSpace(string(out)), err
}
