package fakesubmit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

const (
	sparkConfPath    = "/opt/spark/conf"
	maxConfigMapSize = 1 << 20
)

func addHadoopConf(app *application, d *driver) error {
	const mountPath = "/opt/hadoop/conf"

	dir, existing := app.getenv("HADOOP_CONF_DIR"), app.conf["spark.kubernetes.hadoop.configMapName"]
	switch {
	case dir == "" && existing == "":
		return nil
	case dir != "" && existing != "":
		return errors.New("set only one of HADOOP_CONF_DIR and spark.kubernetes.hadoop.configMapName")
	}

	files, err := textFiles(dir, nil)
	if err != nil {
		return fmt.Errorf("HADOOP_CONF_DIR: %w", err)
	}

	name := cmp.Or(existing, app.prefix+"-hadoop-config")
	if dir != "" {
		d.addConfigMap(stepHadoop, name, files)
	}

	mount := corev1.VolumeMount{Name: "hadoop-properties", MountPath: mountPath}
	d.mount(mount, fromConfigMap(name, items(files, nil)...))
	d.setEnv("HADOOP_CONF_DIR", mountPath)
	d.properties["spark.kubernetes.executor.hadoopConfigMapName"] = name
	return nil
}

func addExecutorTemplate(app *application, d *driver) error {
	const key, mountPath = "spark.kubernetes.executor.podTemplateFile", "/opt/spark/pod-template"
	if app.conf[key] == "" {
		return nil
	}

	text, err := readText(localPath(app.conf[key]))
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}

	name := app.prefix + "-driver-podspec-conf-map"
	item := corev1.KeyToPath{Key: "podspec-configmap-key", Path: "pod-spec-template.yml"}
	d.addConfigMap(stepPodspec, name, conf{item.Key: string(text)})

	d.mount(corev1.VolumeMount{Name: "pod-template-volume", MountPath: mountPath}, fromConfigMap(name, item))
	d.properties[key] = mountPath + "/" + item.Path
	return nil
}

// notShipped matches the files of SPARK_CONF_DIR that stay with the submitter.
var notShipped = regexp.MustCompile(`^(.*\.(template|gz|zip|jar|tar)|spark.*(conf|properties))$`)

// addSparkConf adds the ConfigMap whose absence wedges a driver. Its name is drawn afresh, so no resubmission
// restores it.
func addSparkConf(app *application, d *driver) error {
	files, err := textFiles(app.confDir, notShipped)
	if err != nil {
		return fmt.Errorf("Spark's conf directory: %w", err)
	}
	files["spark.properties"] = d.properties.javaProperties()

	name := "spark-drv-" + uniqueID() + "-conf-map"
	d.addConfigMap(stepConfigMap, name, overlay(files, conf{"spark.kubernetes.namespace": app.namespace}))

	mount := corev1.VolumeMount{Name: spark.ConfVolume, MountPath: sparkConfPath}
	d.mount(mount, fromConfigMap(name, items(files, new(int32(0o644)))...))
	d.setEnv("SPARK_CONF_DIR", sparkConfPath)
	return nil
}

// textFiles returns, by name, the files directly in dir that a ConfigMap can hold. A missing dir has none.
func textFiles(dir string, skip *regexp.Regexp) (conf, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	files := conf{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		skipped := skip != nil && skip.MatchString(entry.Name())
		if skipped || !fitsConfigMap(path) {
			continue
		}

		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if utf8.Valid(content) {
			files[entry.Name()] = string(content)
		}
	}
	return files, nil
}

// fitsConfigMap follows links, which is what a mounted ConfigMap is made of.
func fitsConfigMap(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() <= maxConfigMapSize
}

// items mounts each file under its own name.
func items(files conf, mode *int32) []corev1.KeyToPath {
	var list []corev1.KeyToPath
	for name := range files.sorted() {
		list = append(list, corev1.KeyToPath{Key: name, Path: name, Mode: mode})
	}
	return list
}

// localPath turns a file: or local: URI into a path, and leaves anything else alone.
func localPath(location string) string {
	if uri, err := url.Parse(location); err == nil && (uri.Scheme == "file" || uri.Scheme == "local") {
		return uri.Path
	}
	return location
}
