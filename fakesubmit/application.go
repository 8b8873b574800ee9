package fakesubmit

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// language is what the application is written in, in the words of spark.kubernetes.resource.type.
type language string

const (
	languageJava   language = "java"
	languagePython language = "python"
	languageR      language = "r"
)

// application is everything that is known about a submission once its properties are read and its names are drawn.
type application struct {
	commandLine
	conf   conf // all properties; hides the command line's share of them
	getenv func(string) string
	log    logger

	name, id, namespace string
	prefix              string // starts the name of every object but the conf ConfigMap
	confDir             string
	language            language
	wait                bool
}

func newApplication(cmd commandLine, getenv func(string) string, log logger) (*application, error) {
	app := &application{commandLine: cmd, getenv: getenv, log: log, confDir: sparkConfDir(getenv)}

	var err error
	app.conf, err = loadConf(cmd, app.confDir, log)
	if err != nil {
		return nil, err
	}

	if _, err := masterURL(app.conf["spark.master"]); err != nil {
		return nil, err
	}
	if app.conf["spark.submit.deployMode"] != "cluster" {
		return nil, errors.New("only cluster mode creates a driver pod: pass --deploy-mode cluster")
	}

	app.wait, err = app.conf.boolean("spark.kubernetes.submission.waitAppCompletion", true)
	if err != nil {
		return nil, err
	}

	app.name = cmp.Or(app.conf["spark.app.name"], cmd.class, path.Base(cmd.resource))
	app.id = "spark-" + randomHex(16)
	app.namespace = cmp.Or(app.conf["spark.kubernetes.namespace"], "default")
	app.prefix = strings.TrimPrefix(dnsName(app.name+"-"+uniqueID()), "-")

	app.language, app.class = entryPoint(cmd)
	if app.class == "" {
		return nil, errors.New("no main class: pass --class (the jar's manifest is not read)")
	}

	if steps := app.conf["spark.kubernetes.driver.pod.featureSteps"]; steps != "" {
		log.warnf("Custom feature steps are JVM code and are not run: %s", steps)
	}

	if err := app.checkDependencies(); err != nil {
		return nil, err
	}
	return app, nil
}

// sparkConfDir returns the directory of spark-defaults.conf, or nothing if the environment names none.
func sparkConfDir(getenv func(string) string) string {
	if dir := getenv("SPARK_CONF_DIR"); dir != "" {
		return dir
	}
	if home := getenv("SPARK_HOME"); home != "" {
		return filepath.Join(home, "conf")
	}
	return ""
}

// entryPoint tells the language by the application resource. A script is started by one of Spark's own classes.
func entryPoint(cmd commandLine) (_ language, class string) {
	switch path.Ext(cmd.resource) {
	case ".py":
		return languagePython, "org.apache.spark.deploy.PythonRunner"
	case ".R", ".r":
		return languageR, "org.apache.spark.deploy.RRunner"
	default:
		return languageJava, cmd.class
	}
}

// checkDependencies refuses, as Spark does, a file on the submitter's disk when there is nowhere to upload it to.
func (a *application) checkDependencies() error {
	const uploadPath = "spark.kubernetes.file.upload.path"
	if a.conf[uploadPath] != "" {
		return nil
	}

	files := []string{a.resource}
	for _, key := range []string{"spark.jars", "spark.files", "spark.archives", "spark.submit.pyFiles"} {
		files = append(files, a.conf.list(key)...)
	}

	for _, file := range files {
		if isOnSubmittersDisk(file) {
			return fmt.Errorf("%q is on the submitter's disk: name a file in the image with local://, or set %s",
				file, uploadPath)
		}
	}
	return nil
}

func isOnSubmittersDisk(file string) bool {
	if file == "spark-internal" {
		return false // This stands for no file: the main class is in Spark's own jars.
	}

	uri, err := url.Parse(file)
	return err == nil && (uri.Scheme == "" || uri.Scheme == "file")
}

// labels are the driver's labels, and the selector of its Service.
func (a *application) labels() (map[string]string, error) {
	reserved := conf{
		spark.LabelVersion:     a.order.sparkVersion(),
		spark.LabelAppSelector: a.id,
		spark.LabelAppName:     appNameLabel(a.name),
		spark.LabelRole:        spark.RoleDriver,
	}

	labels := a.substituted("spark.kubernetes.driver.label.")
	for key, value := range reserved.sorted() {
		if _, taken := labels[key]; taken {
			return nil, fmt.Errorf(
				"Label with key %s is not allowed as it is reserved for Spark bookkeeping operations", key)
		}
		labels[key] = value
	}
	return labels, nil
}

// substituted returns the properties under prefix, with Spark's placeholders filled in.
func (a *application) substituted(prefix string) conf {
	placeholders := strings.NewReplacer("{{APP_ID}}", a.id, "{{EXECUTOR_ID}}", "")

	values := a.conf.under(prefix)
	for key, value := range values {
		values[key] = placeholders.Replace(value)
	}
	return values
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)

func dnsName(name string) string {
	return notAlphanumeric.ReplaceAllString(strings.ToLower(strings.TrimSpace(name)), "-")
}

func appNameLabel(name string) string {
	label := dnsName(name)
	return strings.Trim(label[:min(len(label), validation.DNS1123LabelMaxLength)], "-")
}

// uniqueID has the form of Spark's: three random bytes, then the low five bytes of the time in milliseconds.
func uniqueID() string {
	return fmt.Sprintf("%s%010x", randomHex(3), time.Now().UnixMilli()&(1<<40-1))
}

func randomHex(bytes int) string {
	random := make([]byte, bytes)
	_, _ = rand.Read(random) // never fails
	return fmt.Sprintf("%x", random)
}
