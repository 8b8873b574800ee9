package local

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// versionTimeout keeps a kubelet that is stopped or hangs from holding the start up for ever.
const versionTimeout = 30 * time.Second

// kubeletGates returns the flags that depend on the version of the kubelet in binDir.
func kubeletGates(ctx context.Context, binDir string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()

	kubelet := filepath.Join(binDir, "kubelet")
	output, err := exec.CommandContext(ctx, kubelet, "--version").CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s --version ended with %w. 'sparkgap doctor' may say why. Its output:\n    %s",
			kubelet, err, output)
	}

	release, err := version.ParseGeneric(strings.TrimPrefix(strings.TrimSpace(string(output)), "Kubernetes "))
	if err != nil {
		return nil, fmt.Errorf("%s does not say its version: %w", kubelet, err)
	}
	return gatesFor(release), nil
}

// gatesFor turns off the resizing of pods where that can be done. A kubelet that has just dropped its record of a
// pod's resources, as it does when the pod is deleted by force, takes the pod for one to resize. Having no cgroup for
// it here, it then panics. From 1.35 on the feature cannot be turned off.
func gatesFor(release *version.Version) []string {
	if release.AtLeast(version.MajorMinor(1, 35)) {
		return nil
	}
	return []string{"--feature-gates=InPlacePodVerticalScaling=false"}
}
