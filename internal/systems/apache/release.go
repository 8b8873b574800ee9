package apache

import (
	"context"
	"path/filepath"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
)

var releases = fetch.Releases{
	Name:  programName,
	Known: []string{"0.8.0", "0.9.0", "1.0.0"},
	Lines: []string{"0.8", "0.9", "1.0", "1.1", "1.2"},
}

// publisher is where releases are: the jar is only in the image, and the CRDs are only in the chart.
type publisher struct {
	// repository has an image for each release, with its version as the tag.
	repository string
	// chartIndex is the URL of a Helm repository's index.
	chartIndex string
}

var official = publisher{
	repository: "docker.io/apache/spark-kubernetes-operator",
	chartIndex: "https://apache.github.io/spark-kubernetes-operator/index.yaml",
}

// fetch returns the jar of a release, and the directory of its CRDs.
func (p publisher) fetch(ctx context.Context, cache *fetch.Cache, version string) (jarPath, crdsDir string, err error) {
	const jarName, crdsName = "spark-kubernetes-operator.jar", "crds"

	fill := func(ctx context.Context, dir, scratch string) error {
		if err := fetchCRDs(ctx, p.chartIndex, version, filepath.Join(dir, crdsName), scratch); err != nil {
			return err
		}
		if _, err := readCRDs(filepath.Join(dir, crdsName)); err != nil {
			return err
		}

		image := p.repository + ":" + version
		cache.Progressf("downloading the jar in %s", image)
		if err := fetchJar(ctx, image, filepath.Join(dir, jarName)); err != nil {
			return err
		}
		_, err := inspectJar(filepath.Join(dir, jarName))
		return err
	}

	dir, err := cache.Entry(ctx, "apache-operator-"+version, fetch.Source{Name: "its image and its chart", Fill: fill})
	if err != nil {
		cure := "Check the network, or pass a build of your own with --apache-jar and --apache-crds"
		return "", "", releases.Explain(ctx, version, err, cure)
	}
	return filepath.Join(dir, jarName), filepath.Join(dir, crdsName), nil
}
