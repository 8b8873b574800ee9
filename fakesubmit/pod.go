package fakesubmit

import (
	"cmp"
	"errors"
	"os/user"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// addBasics gives the pod its name, its labels and its place, and Spark's container its image, ports and environment.
func addBasics(app *application, d *driver) error {
	labels, err := app.labels()
	if err != nil {
		return err
	}

	d.pod.Name = cmp.Or(app.conf["spark.kubernetes.driver.pod.name"], app.prefix+"-driver")
	d.pod.Labels = overlay(d.pod.Labels, labels)
	d.pod.Annotations = overlay(d.pod.Annotations, app.substituted("spark.kubernetes.driver.annotation."))
	configurePodSpec(app.conf, &d.pod.Spec)

	if err := configureContainer(app.conf, &d.container); err != nil {
		return err
	}
	addEnvironment(app, d)

	d.properties["spark.app.id"] = app.id
	d.properties["spark.app.name"] = app.name
	d.properties["spark.kubernetes.driver.pod.name"] = d.pod.Name
	d.properties["spark.kubernetes.submitInDriver"] = "true"
	return nil
}

func configurePodSpec(c conf, spec *corev1.PodSpec) {
	spec.RestartPolicy = corev1.RestartPolicyNever

	spec.NodeSelector = overlay(spec.NodeSelector,
		c.under("spark.kubernetes.node.selector."),
		c.under("spark.kubernetes.driver.node.selector."))
	spec.SchedulerName = cmp.Or(
		c["spark.kubernetes.driver.scheduler.name"],
		c["spark.kubernetes.scheduler.name"],
		spec.SchedulerName)

	for _, name := range c.list("spark.kubernetes.container.image.pullSecrets") {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
}

func configureContainer(c conf, container *corev1.Container) error {
	container.Name = cmp.Or(container.Name, spark.DriverContainer)

	container.Image = cmp.Or(c["spark.kubernetes.driver.container.image"], c["spark.kubernetes.container.image"])
	if container.Image == "" {
		return errors.New("Must specify the driver container image: pass --conf spark.kubernetes.container.image=IMAGE")
	}

	pullPolicy := corev1.PullPolicy(c["spark.kubernetes.container.image.pullPolicy"])
	container.ImagePullPolicy = cmp.Or(pullPolicy, corev1.PullIfNotPresent)

	ports, err := readPorts(c)
	if err != nil {
		return err
	}
	container.Ports = append(container.Ports, ports.containerPorts()...)
	return nil
}

func addEnvironment(app *application, d *driver) {
	d.setEnv("SPARK_USER", cmp.Or(app.getenv("SPARK_USER"), app.proxyUser, currentUser()))
	d.setEnv("SPARK_APPLICATION_ID", app.id)

	for name, value := range app.conf.under("spark.kubernetes.driverEnv.").sorted() {
		d.setEnv(name, value)
	}

	podIP := &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "status.podIP"}
	d.container.Env = append(d.container.Env, corev1.EnvVar{
		Name:      "SPARK_DRIVER_BIND_ADDRESS",
		ValueFrom: &corev1.EnvVarSource{FieldRef: podIP},
	})
}

func currentUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "spark"
}

// addCommand gives the image's entrypoint the arguments that start the driver.
func addCommand(app *application, d *driver) error {
	args := []string{"driver"}
	if app.proxyUser != "" {
		args = append(args, "--proxy-user", app.proxyUser)
	}
	args = append(args, "--properties-file", sparkConfPath+"/spark.properties", "--class", app.class, app.resource)
	args = append(args, app.appArgs...)

	d.container.Args = append(d.container.Args, args...)
	d.properties["spark.kubernetes.resource.type"] = string(app.language)

	if app.language == languagePython {
		addPythonInterpreters(app, d)
	}
	return nil
}

func addPythonInterpreters(app *application, d *driver) {
	python := cmp.Or(app.conf["spark.pyspark.python"], app.getenv("PYSPARK_PYTHON"))
	if python != "" {
		d.setEnv("PYSPARK_PYTHON", python)
	}

	driverPython := cmp.Or(
		app.conf["spark.pyspark.driver.python"],
		app.conf["spark.pyspark.python"],
		app.getenv("PYSPARK_DRIVER_PYTHON"),
		python)
	if driverPython != "" {
		d.setEnv("PYSPARK_DRIVER_PYTHON", driverPython)
	}
}
