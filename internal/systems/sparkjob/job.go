package sparkjob

import (
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// Source is the built-in job.
//
//go:embed ShuffleJob.java
var Source string

const (
	sourceFile = "ShuffleJob.java"
	sourceDir  = "/opt/sparkgap"
	answer     = "500500"

	// QuickJVM favours a short life over peak speed.
	QuickJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
)

// submitArgs returns spark-submit's arguments. The actor's own come after the standard ones, which they override.
// Those after "--" are a job of the user's and its arguments.
func submitArgs(actor system.Actor) ([]string, error) {
	standard := slices.Concat(
		onCluster(actor.Master, actor.Image),
		conf(
			"spark.kubernetes.namespace="+actor.Namespace,
			"spark.kubernetes.submission.waitAppCompletion=false",
			"spark.executor.instances=1",
			"spark.ui.enabled=false",
			"spark.driver.defaultJavaOptions="+QuickJVM,
			"spark.executor.defaultJavaOptions="+QuickJVM,
		),
	)

	split := slices.Index(actor.Args, "--")
	if split < 0 {
		options, job := builtInJob()
		return slices.Concat(standard, options, actor.Args, job), nil
	}

	options, job, err := usersJob(actor.Args[split+1:], actor.Dir)
	return slices.Concat(standard, options, actor.Args[:split], job), err
}

// ExampleArgs returns the arguments with which anyone's spark-submit runs the built-in job in the default namespace.
func ExampleArgs(master, image string) []string {
	options, job := builtInJob()
	return slices.Concat(onCluster(master, image), options, job)
}

func onCluster(master, image string) []string {
	return slices.Concat(
		[]string{"--master", "k8s://" + master, "--deploy-mode", "cluster", "--name", "job"},
		conf(
			"spark.kubernetes.container.image="+image,
			"spark.kubernetes.authenticate.driver.serviceAccountName="+accountName,
		),
	)
}

func builtInJob() (options, job []string) {
	options = conf(
		"spark.kubernetes.driver.secrets."+secretName+"="+sourceDir,
		"spark.kubernetes.driver.annotation."+spark.AnnotationAnswer+"="+answer,
		"spark.driver.memory=512m",
		"spark.executor.memory=512m",
	)
	options = append(options, "--class", "org.codehaus.janino.SimpleCompiler")

	// "spark-internal" is Spark's word for a class that is among its own jars.
	return options, []string{"spark-internal", sourceDir + "/" + sourceFile, "ShuffleJob"}
}

// usersJob passes a URI on as it is. A file of this machine is mounted into every pod.
func usersJob(args []string, dir string) (options, job []string, err error) {
	if len(args) == 0 {
		return nil, nil, errors.New("name a jar or a Python file after --")
	}
	if uri, err := url.Parse(args[0]); err == nil && uri.Scheme != "" {
		return nil, args, nil
	}

	file := args[0]
	if !filepath.IsAbs(file) {
		file = filepath.Join(dir, file)
	}
	if file, err = filepath.Abs(file); err != nil {
		return nil, nil, err
	}
	if _, err := os.Stat(file); err != nil {
		return nil, nil, fmt.Errorf("%w. A job's path starts at the scenario file's directory", err)
	}

	inPod := "/opt/job/" + filepath.Base(file)
	for _, role := range []string{spark.RoleDriver, spark.RoleExecutor} {
		volume := "spark.kubernetes." + role + ".volumes.hostPath.job."
		options = append(options, conf(
			volume+"options.path="+file,
			volume+"options.type=File",
			volume+"mount.path="+inPod,
			volume+"mount.readOnly=true",
		)...)
	}
	return options, append([]string{"local://" + inPod}, args[1:]...), nil
}

func conf(settings ...string) []string {
	var args []string
	for _, setting := range settings {
		args = append(args, "--conf", setting)
	}
	return args
}
