package kyuubi

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
)

var releases = fetch.Releases{
	Name:  "Kyuubi",
	Known: []string{"1.10.3", "1.11.1", "1.12.0"},
	Lines: []string{"1.10", "1.11", "1.12", "1.13"},
}

// fetchRelease returns the home of an official release. Of its binary archive only the server's jars are kept.
func fetchRelease(ctx context.Context, cache *fetch.Cache, site, version string) (string, error) {
	version, err := releases.Parse(version)
	if err != nil {
		return "", err
	}

	name := "apache-kyuubi-" + version + "-bin"
	url := fmt.Sprintf("%s/kyuubi-%s/%s.tgz", site, version, name)

	fill := func(ctx context.Context, dir, scratch string) error {
		archive := filepath.Join(scratch, "kyuubi.tgz")
		if err := cache.Download(ctx, url, fetch.SHA512, archive); err != nil {
			return err
		}
		if err := fetch.Unpack(ctx, archive, scratch); err != nil {
			return err
		}

		unpacked := filepath.Join(scratch, name)
		if _, err := readBuild(unpacked); err != nil {
			return err
		}

		return os.Rename(filepath.Join(unpacked, jarsDir), filepath.Join(dir, jarsDir))
	}

	home, err := cache.Entry(ctx, "kyuubi-"+version, fetch.Source{Name: "archive.apache.org", Fill: fill})
	if err != nil {
		return "", releases.Explain(ctx, version, err, "Check the network, or pass --kyuubi-home an unpacked Kyuubi")
	}

	return home, nil
}
