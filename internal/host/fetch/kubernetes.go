package fetch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

// DefaultKubernetes is the version that is used when none is asked for.
const DefaultKubernetes = "1.34.3"

// KubernetesReleases are the versions of Kubernetes that can be fetched.
var KubernetesReleases = Releases{
	Name:  "Kubernetes",
	Known: []string{"1.30.3", "1.31.4", "1.32.3", "1.33.4", DefaultKubernetes},
	Lines: []string{"1.30", "1.31", "1.32", "1.33", "1.34", "1.35", "1.36", "1.37"},
}

var kubernetesBinaries = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"}

// Kubernetes returns a directory with the API server, controller manager, scheduler and kubelet of that version.
func (c *Cache) Kubernetes(ctx context.Context, version string) (string, error) {
	version, err := KubernetesReleases.Parse(version)
	if err != nil {
		return "", err
	}

	dir, err := c.Entry(ctx, kubernetesEntry(version), c.kubernetesSources(version)...)
	if err != nil {
		cure := "Check the network, or pass --kube-bin a directory with " + strings.Join(kubernetesBinaries, ", ")
		return "", KubernetesReleases.Explain(ctx, version, err, cure)
	}
	return dir, nil
}

func (c *Cache) kubernetesSources(version string) []Source {
	download := func(ctx context.Context, dir, _ string) error {
		for _, name := range kubernetesBinaries {
			url := fmt.Sprintf("%s/v%s/bin/linux/%s/%s", c.kubernetesSite, version, runtime.GOARCH, name)
			if err := c.Download(ctx, url, SHA256, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	}

	sources := c.condaForge(takeKubernetes, "kubernetes-server=="+version, "kubernetes-node=="+version)
	return append(sources, Source{Name: "the Kubernetes release", Fill: download})
}

func takeKubernetes(unpacked, dir string) error {
	for _, name := range kubernetesBinaries {
		home, err := findDirWith(unpacked, filepath.Join("bin", name))
		if err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(home, "bin", name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// DescribeKubernetes says where a version is, or where it would come from. The default is DefaultKubernetes.
func (c *Cache) DescribeKubernetes(version string) (string, error) {
	version, err := KubernetesReleases.Parse(cmp.Or(version, DefaultKubernetes))
	if err != nil {
		return "", err
	}

	if dir := filepath.Join(c.Dir, kubernetesEntry(version)); exists(dir) {
		return dir, nil
	}
	return fmt.Sprintf("the first run fetches %s from %s into %s. Without a network, pass --kube-bin",
		version, c.kubernetesSources(version)[0].Name, c.Dir), nil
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
