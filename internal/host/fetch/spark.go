package fetch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

// SparkReleases are the versions of Spark that can be fetched.
var SparkReleases = Releases{
	Name:  "Spark",
	Known: []string{"3.3.1", "3.5.3", "4.0.1", "4.1.2"},
	Lines: []string{"3.3", "3.4", "3.5", "4.0", "4.1", "4.2"},
}

// Spark returns a SPARK_HOME of that version.
func (c *Cache) Spark(ctx context.Context, version string) (string, error) {
	version, err := SparkReleases.Parse(version)
	if err != nil {
		return "", err
	}

	dir, err := c.Entry(ctx, "spark-"+version, c.sparkSources(version)...)
	if err != nil {
		return "", SparkReleases.Explain(ctx, version, err, "Check the network, or pass --spark-home an unpacked Spark")
	}
	return filepath.Join(dir, "home"), nil
}

func (c *Cache) sparkSources(version string) []Source {
	download := func(ctx context.Context, dir, scratch string) error {
		url := fmt.Sprintf("%s/spark-%s/spark-%[2]s-bin-hadoop3.tgz", c.sparkSite, version)
		archive := filepath.Join(scratch, "spark.tgz")
		if err := c.Download(ctx, url, SHA512, archive); err != nil {
			return err
		}

		if err := Unpack(ctx, archive, scratch); err != nil {
			return err
		}
		return takeSparkHome(scratch, dir)
	}

	sources := c.condaForge(takeSparkHome, "pyspark=="+version)
	return append(sources, Source{Name: "Spark's release archive, 400 MB or more", Fill: download})
}

// takeSparkHome finds the Spark under root, whose place depends on the packager, and moves it to dir/home.
func takeSparkHome(root, dir string) error {
	home, err := findDirWith(root, filepath.Join("bin", "spark-submit"), "jars")
	if err != nil {
		return err
	}
	return os.Rename(home, filepath.Join(dir, "home"))
}

// SparkVersion checks a SPARK_HOME and returns its version.
func SparkVersion(home string) (string, error) {
	if _, err := exec.LookPath(filepath.Join(home, "bin", "spark-submit")); err != nil {
		return "", exit.Usagef("--spark-home %s has no executable bin/spark-submit: "+
			"name the top of an unpacked Spark, or use --spark VERSION", home)
	}

	jars, _ := fs.Glob(os.DirFS(home), "jars/spark-kubernetes_*.jar")
	if len(jars) == 0 {
		return "", exit.Usagef("--spark-home %s has no jars/spark-kubernetes_*.jar: "+
			"build Spark with -Pkubernetes, or use --spark VERSION", home)
	}

	// The name is spark-kubernetes_SCALA-SPARK.jar.
	_, version, _ := strings.Cut(strings.TrimPrefix(jars[0], "jars/spark-kubernetes_"), "-")
	return strings.TrimSuffix(version, ".jar"), nil
}
