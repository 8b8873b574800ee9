package fetch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/sparkgap/sparkgap/internal/host/proc"
)

const kubeflowModule = "github.com/kubeflow/spark-operator/v2"

// DefaultKubeflow is the version that is used when none is asked for.
const DefaultKubeflow = "2.6.1"

// KubeflowReleases are the versions of the Kubeflow operator that can be built.
var KubeflowReleases = Releases{
	Name:  "Kubeflow operator",
	Known: []string{"2.5.2", DefaultKubeflow},
	Lines: []string{"2.2", "2.3", "2.4", "2.5", "2.6", "2.7"},
}

// Kubeflow returns the unmodified Kubeflow operator of that version, built with the user's Go, and the directory of
// its CRDs.
func (c *Cache) Kubeflow(ctx context.Context, version string) (binary, crds string, err error) {
	if version, err = KubeflowReleases.Parse(version); err != nil {
		return "", "", err
	}
	name := fmt.Sprintf("kubeflow-operator-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH)
	dir, err := c.Entry(ctx, name, Source{Name: "its Go module", Fill: func(ctx context.Context, dir, scratch string) error {
		// Its go.mod has replace directives, so go install refuses it. As a tool of an empty module it builds.
		const program = kubeflowModule + "/cmd/operator"
		for _, step := range []struct {
			progress string
			args     []string
		}{
			{"preparing", []string{"mod", "init", "build"}},
			{"downloading its modules", []string{"get", "-tool", program + "@v" + version}},
			{"compiling, which takes about three minutes on two cores", []string{"build", "-ldflags=-s -w", "-o", filepath.Join(dir, "spark-operator"), program}},
		} {
			c.Progressf("Kubeflow operator %s: %s", version, step.progress)
			if err := proc.Run(ctx, goCommand(scratch, step.args...)); err != nil {
				return err
			}
		}
		module, err := goCommand(scratch, "list", "-m", "-f", "{{.Dir}}", kubeflowModule).Output()
		if err != nil {
			return fmt.Errorf("finding the module: %w", err)
		}
		return os.CopyFS(filepath.Join(dir, "crds"), os.DirFS(filepath.Join(string(module[:len(module)-1]), "config", "crd", "bases")))
	}})
	return filepath.Join(dir, "spark-operator"), filepath.Join(dir, "crds"), KubeflowReleases.Explain(ctx, version, err,
		"Install Go and check the network, or pass a build of your own with --operator-bin and --operator-crds")
}

func goCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-buildvcs=false", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	return cmd
}
