package fetch

import (
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/host/proc"
)

// Spark returns a SPARK_HOME of that version.
func (c *Cache) Spark(ctx context.Context, version string) (string, error) {
	version, err := SparkReleases.Parse(version)
	if err != nil {
		return "", err
	}
	sources := append(c.condaForge(takeSparkHome, "pyspark=="+version), source{"Apache's archive",
		func(ctx context.Context, dir, scratch string) error {
			url := fmt.Sprintf("%s/spark-%s/spark-%[2]s-bin-hadoop3.tgz", c.sparkSite, version)
			archive := filepath.Join(scratch, "spark.tgz")
			c.say("downloading %s (400 MB or more)", url)
			if err := download(ctx, url, ".sha512", sha512.New(), archive); err != nil {
				return err
			}
			if err := proc.Run(ctx, exec.Command("tar", "--no-same-owner", "-xzf", archive, "-C", scratch)); err != nil {
				return err
			}
			return takeSparkHome(scratch, dir)
		}})
	dir, err := c.entry(ctx, "spark-"+version, sources...)
	return filepath.Join(dir, "home"), SparkReleases.explain(ctx, version, err, "Check the network, or pass --spark-home an unpacked Spark")
}

// takeSparkHome finds the Spark under root, whose place depends on the packager, and moves it to dir/home.
func takeSparkHome(root, dir string) error {
	var home string
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && d.Name() == "jars" && exists(filepath.Join(path, "..", "bin", "spark-submit")) {
			home = filepath.Dir(path)
			return fs.SkipAll
		}
		return err
	})
	if err != nil || home == "" {
		return errors.Join(errors.New("the package holds no bin/spark-submit"), err)
	}
	return os.Rename(home, filepath.Join(dir, "home"))
}

// SparkVersion checks a SPARK_HOME and returns its version.
func SparkVersion(home string) (string, error) {
	if _, err := exec.LookPath(filepath.Join(home, "bin", "spark-submit")); err != nil {
		return "", exit.Usagef("--spark-home %s has no executable bin/spark-submit: name the top of an unpacked Spark, or use --spark VERSION", home)
	}
	jars, _ := fs.Glob(os.DirFS(home), "jars/spark-kubernetes_*.jar")
	if len(jars) == 0 {
		return "", exit.Usagef("--spark-home %s has no jars/spark-kubernetes_*.jar: build Spark with -Pkubernetes, or use --spark VERSION", home)
	}
	_, version, _ := strings.Cut(strings.TrimPrefix(jars[0], "jars/spark-kubernetes_"), "-")
	return strings.TrimSuffix(version, ".jar"), nil
}
