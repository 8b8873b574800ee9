package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

var kubernetesBinaries = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"}

// Kubernetes returns a directory with the API server, controller manager, scheduler and kubelet of that version.
func (c *Cache) Kubernetes(ctx context.Context, version string) (string, error) {
	version, err := KubernetesReleases.Parse(version)
	if err != nil {
		return "", err
	}
	sources := c.condaForge(func(prefix, dir string) error {
		for _, name := range kubernetesBinaries {
			if err := os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	}, "kubernetes-server=="+version, "kubernetes-node=="+version)
	sources = append(sources, source{"the Kubernetes release", func(ctx context.Context, dir, _ string) error {
		for _, name := range kubernetesBinaries {
			url := fmt.Sprintf("%s/v%s/bin/linux/%s/%s", c.kubernetesSite, version, runtime.GOARCH, name)
			c.say("downloading %s", url)
			if err := download(ctx, url, ".sha256", sha256.New(), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	}})
	dir, err := c.entry(ctx, kubernetesEntry(version), sources...)
	return dir, KubernetesReleases.explain(ctx, version, err,
		"Check the network, or pass --kube-bin a directory with "+strings.Join(kubernetesBinaries, ", "))
}

// DescribeKubernetes says where a version is, or where it would come from. The default is DefaultKubernetes.
func (c *Cache) DescribeKubernetes(version string) (string, error) {
	version, err := KubernetesReleases.Parse(cmp.Or(version, DefaultKubernetes))
	if dir := filepath.Join(c.Dir, kubernetesEntry(version)); err != nil || exists(dir) {
		return dir, err
	}
	from := "the Kubernetes release"
	if c.conda != "" {
		from = "conda-forge"
	}
	return fmt.Sprintf("the first run fetches %s from %s into %s. Without a network, pass --kube-bin", version, from, c.Dir), nil
}

func kubernetesEntry(version string) string { return "kubernetes-" + version + "-" + runtime.GOARCH }

// CheckKubeBin checks a directory of the user's own Kubernetes binaries, and returns its absolute path.
func CheckKubeBin(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	var missing []string
	for _, name := range kubernetesBinaries {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return "", exit.Usagef("--kube-bin %s has no executable %s: add them, or leave the flag out to have them fetched",
			dir, strings.Join(missing, ", "))
	}
	return dir, nil
}
