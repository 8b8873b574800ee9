package system

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
)

// Always is the NewChoice of a system that has one program, with nothing to choose or to fetch.
func Always(program Program) func() Choice {
	return func() Choice { return fixed{program} }
}

type fixed struct{ program Program }

func (fixed) Bind(*cobra.Command) {}

func (fixed) Check() error { return nil }

func (f fixed) Fetch(context.Context, *fetch.Cache) (Program, error) { return f.program, nil }
