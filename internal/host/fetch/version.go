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
	name string
	// Known versions are known to exist. Others of the same Lines are looked for.
	Known []string
	lines []string
}

// The releases of the programs that can be fetched.
var (
	KubernetesReleases = Releases{"Kubernetes", []string{"1.30.3", "1.31.4", "1.32.3", "1.33.4", DefaultKubernetes},
		[]string{"1.30", "1.31", "1.32", "1.33", "1.34", "1.35", "1.36", "1.37"}}
	SparkReleases = Releases{"Spark", []string{"3.3.1", "3.5.3", "4.0.1", "4.1.2"},
		[]string{"3.3", "3.4", "3.5", "4.0", "4.1", "4.2"}}
	KubeflowReleases = Releases{"Kubeflow operator", []string{"2.5.2", DefaultKubeflow},
		[]string{"2.2", "2.3", "2.4", "2.5", "2.6", "2.7"}}
)

// The versions that are used when none is asked for.
const (
	DefaultKubernetes = "1.34.3"
	DefaultKubeflow   = "2.6.1"
)

// Parse returns v without a leading "v", or a usage error with the nearest known versions.
func (r Releases) Parse(v string) (string, error) {
	parsed, err := version.ParseSemantic(v)
	if err != nil || !slices.Contains(r.lines, fmt.Sprintf("%d.%d", parsed.Major(), parsed.Minor())) {
		return "", exit.Usagef("%w. Other full versions of %s work too", suggest.Unknown(r.name+" version", v, r.Known), strings.Join(r.lines, ", "))
	}
	return parsed.String(), nil
}

// explain words the failure to fetch v. For a version that is not known to exist, a slip is the likely cause. An
// interruption has no cure.
func (r Releases) explain(ctx context.Context, v string, err error, cure string) error {
	switch {
	case err == nil, ctx.Err() != nil:
		return err
	case slices.Contains(r.Known, v):
		return fmt.Errorf("%w\n%s", err, cure)
	default:
		return exit.With(exit.Usage, errors.Join(suggest.Unknown(r.name+" version", v, r.Known), err))
	}
}
