package kind

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/defaults"
	"sigs.k8s.io/kind/pkg/cluster"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/host/engine"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/proc"
)

// network is the engine's network that kind creates and never removes.
const network = "kind"

// officialImages are kind's own node images, by Kubernetes version. Podman refuses a name without a registry.
var officialImages = map[string]string{
	"1.34.3": "docker.io/kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48",
	"1.37.0": "docker.io/" + defaults.Image,
}

func nodeImage(opts Options) (string, error) {
	if opts.Image != "" {
		return opts.Image, nil
	}

	version := strings.TrimPrefix(cmp.Or(opts.Version, fetch.DefaultKubernetes), "v")
	if image, ok := officialImages[version]; ok {
		return image, nil
	}
	return "", exit.Usagef("%w. For another, name its node image with --kind-image",
		suggest.Unknown("Kubernetes version for kind", version, slices.Sorted(maps.Keys(officialImages))))
}

func provider(e engine.Engine) *cluster.Provider {
	if e == engine.Podman {
		return cluster.NewProvider(cluster.ProviderWithPodman())
	}
	return cluster.NewProvider(cluster.ProviderWithDocker())
}

// ensureImage pulls the node image if it is absent, and reports whether it is one that "make kind-image" built.
func (c *Cluster) ensureImage(ctx context.Context, image string) (offline bool, err error) {
	offline, err = c.isOffline(ctx, image)
	if err == nil {
		return offline, nil
	}

	// An image under localhost/ was built here, and no registry has it.
	if !strings.HasPrefix(image, "localhost/") {
		c.progress("pulling " + image + " (once)")
		err = proc.Run(ctx, exec.Command(string(c.engine), "pull", image))
	}
	if err != nil {
		return false, fmt.Errorf("%s does not have the node image %s and cannot pull it: %w\n"+
			"Check the name and the network, or build one with 'make kind-image' and pass it as --kind-image",
			c.engine, image, err)
	}
	return c.isOffline(ctx, image)
}

// isOffline fails for an image that the engine does not have.
func (c *Cluster) isOffline(ctx context.Context, image string) (bool, error) {
	const format = `{{index .Config.Labels "dev.sparkgap.offline"}}`
	label, err := c.engine.Output(ctx, "image", "inspect", "--format", format, image)
	return label == "true", err
}
