package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/host/engine"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/java"
	"github.com/sparkgap/sparkgap/internal/host/userns"
)

// probe checks one prerequisite. It returns what it found, or an error that names the cure.
type probe struct {
	name, neededBy string
	check          func() (string, error)
}

func newDoctor() *cobra.Command {
	var binaries binaryFlags
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check what this machine can run, and say how to mend what it cannot",
		Long:    "Check what this machine can run. It exits with 1 if the default cluster cannot start. It fetches nothing.",
		Example: "  sparkgap doctor\n  sparkgap doctor --kube-bin ~/kubernetes/server/bin",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if binaries.binDir == "" {
				if err := binaries.check(); err != nil {
					return err
				}
			}
			code := exit.OK
			for _, p := range probes(cmd.Context(), binaries) {
				status := "ok"
				found, err := p.check()
				if err != nil {
					status, found = "absent", fmt.Sprintf("only for %s: %v", p.neededBy, err)
					if p.neededBy == "--cluster "+defaultCluster() {
						status, found, code = "FAILED", err.Error(), exit.Unexpected
					}
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%-7s %-20s %s\n", status, p.name, plain.Line(found))
			}
			return exit.Silently(code)
		},
	}
	binaries.bind(cmd)
	return cmd
}

func probes(ctx context.Context, binaries binaryFlags) []probe {
	return []probe{
		{"user namespaces", "--cluster local", func() (string, error) { return "a node's mounts work", userns.Check() }},
		{"cgroups", "--cluster local", userns.Cgroups},
		{"inotify", "many local nodes", inotify},
		{"Kubernetes binaries", "--cluster local", func() (string, error) { return kubernetesBinaries(binaries) }},
		{"container engine", "--cluster kind", func() (string, error) {
			found, err := engine.Find(ctx)
			return string(found), err
		}},
		{"Java", "--spark", func() (string, error) {
			found, err := java.Find(ctx, "real Spark", 17)
			return found.Path, err
		}},
		{"Go", "building the Kubeflow operator and kind's stand-in driver", func() (string, error) {
			path, err := exec.LookPath("go")
			if err != nil {
				err = errors.New("go is not on PATH. Install it from https://go.dev/dl")
			}
			return path, err
		}},
	}
}

func inotify() (string, error) {
	const perNode, usual = 5, 128
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_user_instances")
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if err == nil && limit < usual {
		err = fmt.Errorf("a limit of %d instances is low. Run: sudo sysctl -w fs.inotify.max_user_instances=512", limit)
	}
	return fmt.Sprintf("room for about %d nodes", limit/perNode), err
}

func kubernetesBinaries(binaries binaryFlags) (string, error) {
	if binaries.binDir != "" {
		return fetch.CheckKubeBin(binaries.binDir)
	}
	cache, err := fetch.Open(nil)
	if err != nil {
		return "", err
	}
	return cache.DescribeKubernetes(binaries.version)
}
