package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sparkgap/sparkgap/internal/spark"
)

const confDir = "/opt/spark/conf"

// driverPod lays Spark's and the operator's settings over the application's pod template.
func driverPod(app *application) (*corev1.Pod, error) {
	if instances := app.Spec.Tolerations.Instances; instances.InitExecutors > 0 || instances.MinExecutors > 0 {
		return nil, errors.New("this model has no executors: remove instanceConfig")
	}

	template := app.Spec.DriverSpec.PodTemplateSpec.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	configureMetadata(pod, app)
	configurePodSpec(&pod.Spec, app)

	if len(pod.Spec.Containers) == 0 {
		pod.Spec.Containers = make([]corev1.Container, 1)
	}
	named := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return c.Name == app.Spec.mainContainer()
	})
	main := &pod.Spec.Containers[max(named, 0)]
	if err := configureContainer(main, app.Spec); err != nil {
		return nil, err
	}
	return pod, nil
}

func configureMetadata(pod *corev1.Pod, app *application) {
	pod.Name, pod.Namespace = app.appID()+"-driver", app.Namespace
	pod.OwnerReferences = append(pod.OwnerReferences, ownerReference(spark.Apache.String(), spark.ApplicationKind, app))
	pod.Annotations = labels.Merge(pod.Annotations, app.Spec.prefixed("spark.kubernetes.driver.annotation."))

	pod.Labels = labels.Merge(pod.Labels, app.Spec.prefixed("spark.kubernetes.driver.label."))
	pod.Labels = labels.Merge(pod.Labels, labels.Set{
		spark.LabelApacheOperator: "spark-kubernetes-operator",
		spark.LabelApacheApp:      app.Name,
		spark.LabelRole:           spark.RoleDriver,
		spark.LabelAppSelector:    app.appID(),
		spark.LabelAppName:        app.Name,
		spark.LabelVersion:        app.Spec.RuntimeVersions.SparkVersion,
	})
}

func configurePodSpec(pod *corev1.PodSpec, app *application) {
	conf := app.Spec.SparkConf
	account := conf["spark.kubernetes.authenticate.driver.serviceAccountName"]

	pod.RestartPolicy = corev1.RestartPolicyNever
	pod.ServiceAccountName = cmp.Or(account, pod.ServiceAccountName)
	pod.NodeSelector = labels.Merge(pod.NodeSelector, app.Spec.prefixed("spark.kubernetes.node.selector."))

	for name := range strings.SplitSeq(conf["spark.kubernetes.container.image.pullSecrets"], ",") {
		if name = strings.TrimSpace(name); name != "" {
			pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
		}
	}

	pod.Volumes = append(pod.Volumes, corev1.Volume{
		Name: spark.ConfVolume,
		VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: configMapName(app)},
		}},
	})
}

func configureContainer(c *corev1.Container, spec spec) error {
	conf := spec.SparkConf

	c.Name = cmp.Or(c.Name, spark.DriverContainer)
	c.Image = cmp.Or(conf["spark.kubernetes.driver.container.image"], conf["spark.kubernetes.container.image"])
	if c.Image == "" {
		return errors.New("the driver has no image: set spark.kubernetes.container.image in sparkConf")
	}
	pullPolicy := corev1.PullPolicy(conf["spark.kubernetes.container.image.pullPolicy"])
	c.ImagePullPolicy = cmp.Or(pullPolicy, corev1.PullIfNotPresent)

	c.Args = append(c.Args, "driver", "--properties-file", confDir+"/spark.properties")
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: spark.ConfVolume, MountPath: confDir})

	env := spec.prefixed("spark.kubernetes.driverEnv.")
	for _, name := range slices.Sorted(maps.Keys(env)) {
		c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: env[name]})
	}

	cores := cmp.Or(conf["spark.kubernetes.driver.request.cores"], conf["spark.driver.cores"], "1")
	cpu, err := resource.ParseQuantity(cores)
	if err != nil {
		return fmt.Errorf("the driver's cores, %q, are not a quantity such as 1 or 100m", cores)
	}
	if c.Resources.Requests == nil {
		c.Resources.Requests = corev1.ResourceList{}
	}
	c.Resources.Requests[corev1.ResourceCPU] = cpu
	return nil
}
