package fetch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// Releases describes the versions of a program that may be asked for.
type Releases struct {
	// Name is the program's name in messages.
	Name string
	// Known versions are known to exist.
	Known []string
	// Lines, such as 1.34, are those whose other versions are looked for too.
	Lines []string
}

// Parse returns v without a leading "v", or a usage error with the nearest known versions.
func (r Releases) Parse(v string) (string, error) {
	parsed, err := version.ParseSemantic(v)
	if err != nil || !slices.Contains(r.Lines, fmt.Sprintf("%d.%d", parsed.Major(), parsed.Minor())) {
		return "", exit.Usagef("%w. Other full versions of %s work too", r.unknown(v), strings.Join(r.Lines, ", "))
	}
	return parsed.String(), nil
}

// Explain words err, the failure to fetch v, and returns nil for nil. For a version that is not known to exist, a
// slip is the likely cause. An interruption has no cure.
func (r Releases) Explain(ctx context.Context, v string, err error, cure string) error {
	switch {
	case err == nil, ctx.Err() != nil:
		return err
	case slices.Contains(r.Known, v):
		return fmt.Errorf("%w\n%s", err, cure)
	default:
		return exit.With(exit.Usage, errors.Join(r.unknown(v), err))
	}
}

func (r Releases) unknown(v string) error {
	return suggest.Unknown(r.Name+" version", v, r.Known)
}
