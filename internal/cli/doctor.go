package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	"github.com/sparkgap/sparkgap/internal/host/limits"
	"github.com/sparkgap/sparkgap/internal/host/userns"
)

// probe checks one prerequisite.
type probe struct {
	name string
	// cluster is the kind of cluster that cannot start without it. If there is none, purpose says what it is for.
	cluster, purpose string
	// check returns what it found, or an error that names the cure.
	check func() (string, error)
}

func newDoctor() *cobra.Command {
	var binaries binaryFlags
	var spark string
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check what this machine can run, and say how to mend what it cannot",
		Long:    "Check what this machine can run. It exits with 1 if the default cluster cannot start. It fetches nothing.",
		Example: "  sparkgap doctor\n  sparkgap doctor --kube-bin ~/kubernetes/server/bin",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A bad --kube-bin is a finding, and only a bad version is bad usage.
			if binaries.binDir == "" {
				if err := binaries.check(); err != nil {
					return err
				}
			}

			spark, err := fetch.SparkReleases.Parse(spark)
			if err != nil {
				return err
			}

			code := exit.OK
			for _, p := range probes(cmd.Context(), binaries, spark) {
				if failed := p.report(cmd.OutOrStdout()); failed {
					code = exit.Unexpected
				}
			}
			return exit.Silently(code)
		},
	}

	binaries.bind(cmd)
	known := fetch.SparkReleases.Known
	cmd.Flags().StringVar(&spark, "spark", known[len(known)-1], "check Java against this `version` of Spark")
	complete(cmd, "spark", known...)
	return cmd
}

// report runs the probe and prints one line. It has failed if the default cluster cannot start.
func (p probe) report(out io.Writer) (failed bool) {
	status := "ok"
	found, err := p.check()
	switch {
	case err == nil:
	case p.cluster == defaultCluster():
		status, found, failed = "FAILED", err.Error(), true
	case p.cluster != "":
		status, found = "absent", fmt.Sprintf("only for --cluster %s: %v", p.cluster, err)
	default:
		status, found = "absent", fmt.Sprintf("only for %s: %v", p.purpose, err)
	}

	fmt.Fprintf(out, "%-7s %-20s %s\n", status, p.name, plain.Line(found))
	return failed
}

func probes(ctx context.Context, binaries binaryFlags, spark string) []probe {
	return []probe{
		{name: "user namespaces", cluster: "local", check: func() (string, error) {
			return "a node's mounts work", userns.Check()
		}},
		{name: "cgroups", cluster: "local", check: func() (string, error) {
			return "a node can mount v2", userns.CheckCgroups()
		}},
		{name: "open files", cluster: "local", check: limits.CheckOpenFiles},
		{name: "disk space", cluster: "local", check: func() (string, error) {
			return limits.CheckSpace(os.TempDir())
		}},
		{name: "temporary files", cluster: "local", check: func() (string, error) {
			return limits.CheckExec(os.TempDir(), "TMPDIR")
		}},
		{name: "cache", cluster: "local", check: probeCache},
		{name: "inotify", purpose: "many local nodes", check: probeInotify},
		{name: "Kubernetes binaries", cluster: "local", check: func() (string, error) {
			return probeKubernetes(binaries)
		}},
		{name: "container engine", cluster: "kind", check: func() (string, error) {
			found, err := engine.Find(ctx)
			return string(found), err
		}},
		{name: "Java", purpose: "--spark", check: func() (string, error) {
			found, err := java.FindForSpark(ctx, spark)
			return found.Path, err
		}},
		{name: "Go", purpose: "building an operator and kind's stand-in driver", check: probeGo},
	}
}

func probeInotify() (string, error) {
	const perNode, usual = 5, 128

	text, err := os.ReadFile("/proc/sys/fs/inotify/max_user_instances")
	if err != nil {
		return "", err
	}
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return "", err
	}

	if limit < usual {
		return "", fmt.Errorf("a limit of %d instances is low. Run: sudo sysctl -w fs.inotify.max_user_instances=512", limit)
	}
	return fmt.Sprintf("room for about %d nodes", limit/perNode), nil
}

func probeCache() (string, error) {
	cache, err := fetch.Open(nil)
	if err != nil {
		return "", err
	}
	return limits.CheckExec(cache.Dir, fetch.EnvCache)
}

func probeKubernetes(binaries binaryFlags) (string, error) {
	if binaries.binDir != "" {
		return fetch.CheckKubeBin(binaries.binDir)
	}

	cache, err := fetch.Open(nil)
	if err != nil {
		return "", err
	}
	return cache.DescribeKubernetes(binaries.version)
}

func probeGo() (string, error) {
	path, err := exec.LookPath("go")
	if err != nil {
		return "", errors.New("go is not on PATH. Install it from https://go.dev/dl")
	}
	return path, nil
}
