package kubeflow

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/proc"
)

const (
	module         = "github.com/kubeflow/spark-operator/v2"
	mainPackage    = module + "/cmd/operator"
	defaultRelease = "2.6.1"

	// The names in an entry of the cache.
	binaryName = "spark-operator"
	crdsName   = "crds"
)

var releases = fetch.Releases{
	Name:  "Kubeflow operator",
	Known: []string{"2.5.2", defaultRelease},
	Lines: []string{"2.2", "2.3", "2.4", "2.5", "2.6", "2.7"},
}

// buildRelease returns the unmodified operator of that version, built once with the user's Go, and the directory of
// its CRDs.
func buildRelease(ctx context.Context, cache *fetch.Cache, version string) (binary, crds string, err error) {
	name := fmt.Sprintf("kubeflow-operator-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH)
	dir, err := cache.Entry(ctx, name, fetch.Source{
		Name: "its Go module",
		Fill: func(ctx context.Context, dir, scratch string) error { return build(ctx, cache, version, dir, scratch) },
	})
	if err != nil {
		const cure = "Install Go and check the network, or pass a build of your own with --operator-bin and --operator-crds"
		return "", "", releases.Explain(ctx, version, err, cure)
	}
	return filepath.Join(dir, binaryName), filepath.Join(dir, crdsName), nil
}

// build makes the operator a tool of an empty module in scratch. Its go.mod has replace directives, so go install
// refuses it.
func build(ctx context.Context, cache *fetch.Cache, version, dir, scratch string) error {
	steps := []struct {
		progress string
		args     []string
	}{
		{"preparing", []string{"mod", "init", "build"}},
		{"downloading its modules", []string{"get", "-tool", mainPackage + "@v" + version}},
		{
			"compiling, which takes about three minutes on two cores",
			[]string{"build", "-ldflags=-s -w", "-o", filepath.Join(dir, binaryName), mainPackage},
		},
	}
	for _, step := range steps {
		cache.Progressf("Kubeflow operator %s: %s", version, step.progress)
		if err := proc.Run(ctx, goCommand(scratch, step.args...)); err != nil {
			return err
		}
	}

	source, err := goCommand(scratch, "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return fmt.Errorf("finding the module: %w", err)
	}
	crds := filepath.Join(strings.TrimSpace(string(source)), "config", "crd", "bases")
	return os.CopyFS(filepath.Join(dir, crdsName), os.DirFS(crds))
}

func goCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(),
		"CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-buildvcs=false", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	return cmd
}
